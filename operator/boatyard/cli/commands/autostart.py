"""Keeps standalone mode up across reboots."""

import getpass
from pathlib import Path

from boatyard.cli.progress import note, steps

LINGERING = Path("/var/lib/systemd/linger")


async def enable() -> None:
    """Install a systemd user unit that runs `up` at boot and `down` at shutdown.

    Schedules then keep running after a reboot, and clusters are saved before one. The unit gets this shell's
    PATH, proxy and BOATYARD_ variables. Boatyard is restarted under it, which pauses clusters for a moment.
    """
    from boatyard.cli import autostart
    from boatyard.standalone import control

    control.require_linux()
    autostart.install()
    with steps() as progress:
        await control.down(progress=progress)  # so that the machines too come back inside the unit
        progress(f"Starting {autostart.unit_file().name}")
        autostart.systemctl("restart", autostart.unit_file().name)
    print(f"Boatyard now runs under {autostart.unit_file()}")
    if not (LINGERING / getpass.getuser()).exists():
        note("It runs while you are logged in. To have it run from boot to shutdown: loginctl enable-linger")


def disable() -> None:
    """Remove the systemd unit.

    That saves the clusters and stops Boatyard. `boatyard up` brings them back.
    """
    from boatyard.cli import autostart

    if autostart.unit_file().exists():
        autostart.remove()
        print(f"{autostart.unit_file().name} is stopped and removed. `boatyard up` starts Boatyard by hand.")
    else:
        print("This home has no systemd unit.")
