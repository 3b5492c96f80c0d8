"""A systemd user unit that brings standalone mode up at boot, and saves its clusters at shutdown."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

import platformdirs

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.standalone import control
from boatyard_drivers.files import make_private, write_atomically

_INHERITED = re.compile("PATH|BOATYARD_[A-Z_]+|SSL_CERT_(FILE|DIR)|(?i:(https?|no)_proxy)")
_UNIT = """\
# Written by `boatyard autostart enable`, which replaces it.
[Unit]
Description=Boatyard's management API and controller

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={python} -m boatyard up
ExecStop={python} -m boatyard down
# `down` saves the machines. If it cannot, they are better left running than killed.
KillMode=process
TimeoutStopSec=5min
# A machine that the kernel kills for memory must not take the others with it.
OOMPolicy=continue
{environment}

[Install]
WantedBy=default.target
"""


def unit_file() -> Path:
    """Each home has its own."""
    usual = paths.home() == Path(platformdirs.user_state_dir("boatyard")).resolve()
    suffix = "" if usual else f"-{hashlib.sha256(bytes(paths.home())).hexdigest()[:8]}"
    return platformdirs.user_config_path("systemd") / "user" / f"boatyard{suffix}.service"


def install() -> None:
    """Starts nothing. The file is private, as a proxy's address may hold a password."""
    systemctl("show-environment")  # fails, before anything is written, if there is no systemd to ask
    variables = {name: value for name, value in sorted(os.environ.items()) if _INHERITED.fullmatch(name)}
    variables |= {"BOATYARD_HOME": str(paths.home()), "BOATYARD_CACHE": str(paths.cache())}
    environment = "\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items())
    make_private(unit_file().parent)
    write_atomically(unit_file(), _UNIT.format(python=_quoted(sys.executable), environment=environment))
    systemctl("enable", unit_file().name)


def remove() -> None:
    """Stops the unit, which saves the clusters."""
    systemctl("disable", "--now", unit_file().name)
    unit_file().unlink()
    systemctl("daemon-reload")


def is_bypassed() -> bool:
    """Whether there is a unit, but Boatyard was started from a terminal, with whose session it would die."""
    supervisor = control.pids().get("supervisor")
    if not supervisor or not unit_file().exists():
        return False
    return f"/{unit_file().name}" not in Path(f"/proc/{supervisor}/cgroup").read_text()


def systemctl(*arguments: str) -> None:
    try:
        done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        raise BoatyardError("This host has no systemd. Have its own init system run `boatyard up`.") from None
    if done.returncode:
        raise BoatyardError(
            f"`systemctl --user {' '.join(arguments)}` failed: {done.stderr.strip().rstrip('.')}. "
            "It needs a login session of your own, not one from su or sudo."
        )


def _quoted(text: str) -> str:
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda match: f"\\x{ord(match[0]):02x}", text)
    return f'"{escaped.replace("%", "%%")}"'
