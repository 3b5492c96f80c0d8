"""What a machine is now, and the moves between power states."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress

import libvirt

from boatyard_drivers import guest
from boatyard_drivers.libvirt.marks import Marked, tolerating
from boatyard_drivers.libvirt.network import Network, ports
from boatyard_drivers.protocol import Machine, Power

_NOT_NOW = libvirt.VIR_ERR_OPERATION_INVALID
"""What libvirt says of a domain that has just stopped."""
_HOST_TROUBLE = ("Cannot allocate memory", "No space left", "Permission denied")


def describe(machine: Marked) -> Machine:
    power, marks = observe(machine), machine.marks
    return marks.machine(
        marks.id,
        power,
        complete=marks.complete,
        saved=power is Power.STOPPED and bool(machine.domain.hasManagedSaveImage()),
        boot=marks.boot,
        run=marks.run,
        memory_lost=marks.memory_lost,
        mesh_endpoint=marks.mesh_endpoint,
    )


def observe(machine: Marked) -> Power:
    """A domain that someone else started has no ports yet. It shows as Paused, so that it is `run`."""
    if _ask_if_running(machine, lambda: ports(machine.domain)):
        return Power.RUNNING
    return Power.STOPPED if _state(machine) == libvirt.VIR_DOMAIN_SHUTOFF else Power.PAUSED


def run(machine: Marked, network: Network) -> None:
    if observe(machine) is Power.RUNNING:
        return
    if not machine.domain.isActive():
        _start_paused(machine)
    elif machine.domain.state() == [libvirt.VIR_DOMAIN_RUNNING, libvirt.VIR_DOMAIN_RUNNING_BOOTED]:
        machine.change(boot=secrets.token_hex(8), memory_lost="")
    machine.change(run=secrets.token_hex(8))
    pause(machine)  # A guest that has run with no network sends again only after a pause.
    network.fence(machine)
    network.forward(machine)
    _resume(machine)


def runs_unlike(machine: Marked, network: Network) -> bool:
    """Whether the guest runs, and not behind this network's filter."""
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        return bool(_ask_if_running(machine, lambda: network.due(machine)))
    return False


def pause(machine: Marked) -> None:
    if _state(machine) == libvirt.VIR_DOMAIN_RUNNING:
        machine.domain.suspend()


def stop(machine: Marked) -> None:
    if machine.domain.isActive():
        machine.domain.managedSave()


def shut_down(machine: Marked, network: Network) -> None:
    """A saved or paused guest is resumed first: its memory may hold writes that the disk lacks."""
    domain = machine.domain
    with suppress(libvirt.libvirtError):
        if domain.hasManagedSaveImage():
            domain.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED)
        network.fence(machine)
        _resume(machine)
        deadline = time.monotonic() + guest.SHUTDOWN_SECONDS
        while domain.isActive() and time.monotonic() < deadline:
            # Again and again, since a guest that is still booting misses it.
            domain.shutdownFlags(libvirt.VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN)
            time.sleep(0.5)
    kill(machine)


def kill(machine: Marked) -> None:
    with tolerating(_NOT_NOW):
        machine.domain.destroy()
    if machine.domain.hasManagedSaveImage():
        machine.domain.managedSaveRemove()


def _start_paused(machine: Marked) -> None:
    domain, memory_lost = machine.domain, ""
    if domain.hasManagedSaveImage():
        try:
            domain.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED)
        except libvirt.libvirtError as error:
            if any(sign in str(error) for sign in _HOST_TROUBLE) or not domain.connect().isAlive():
                raise
            memory_lost = f"The saved memory could not be loaded. {str(error).splitlines()[-1][-300:]}"
        else:
            # Given half a save, libvirt boots, and only the reason for the pause tells.
            if domain.state()[1] == libvirt.VIR_DOMAIN_PAUSED_USER:
                machine.change(boot=secrets.token_hex(8), memory_lost="The save was interrupted.")
            return
    machine.change(boot=secrets.token_hex(8), memory_lost=memory_lost)
    domain.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED | libvirt.VIR_DOMAIN_START_FORCE_BOOT)


def _ask_if_running(machine: Marked, question: Callable[[], object]) -> object:
    """None if the guest does not run, or stops before its QEMU has answered."""
    if _state(machine) in (libvirt.VIR_DOMAIN_RUNNING, libvirt.VIR_DOMAIN_SHUTDOWN):
        try:
            return question()
        except libvirt.libvirtError:
            if _state(machine) == libvirt.VIR_DOMAIN_RUNNING:
                raise
    return None


def _resume(machine: Marked) -> None:
    if _state(machine) == libvirt.VIR_DOMAIN_PAUSED:
        machine.domain.resume()


def _state(machine: Marked) -> int:
    return int(machine.domain.state()[0])
