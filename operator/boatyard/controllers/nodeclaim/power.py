"""Gives the machine the power and the size that its claim asks for."""

import time
from dataclasses import replace
from datetime import timedelta

from boatyard.api import conditions
from boatyard.controllers import metrics
from boatyard.controllers.engine.run import RETRYING, Waiting
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.errors import EXPECTED
from boatyard_drivers.protocol import HostUnfit, Machine, Power

REPAIR_PAUSE = timedelta(seconds=5)
CANNOT_SLEEP = "CannotSleep"


def host_slept() -> int:
    """Seconds that this host has spent suspended. Its guests' clocks stood still for as long."""
    return round(time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())


async def put_to_sleep(run: ClaimRun, machine: Machine) -> None:
    run.status.run = None
    if machine.power not in (run.spec.power, Power.STOPPED):
        machine = await _sleep(run, machine)
    run.note(machine)


async def _sleep(run: ClaimRun, machine: Machine) -> Machine:
    """A second failure in a row, as on a full disk, is Stalled and stays so while the tries go on."""
    ready = run.status.condition(conditions.READY)
    failed_before = ready is not None and ready.reason in (RETRYING, CANNOT_SLEEP)
    if not failed_before:
        run.show("Sleeping", f"{'Saving' if run.spec.power is Power.STOPPED else 'Pausing'} the machine.")
    # Saved first, so that a request that comes meanwhile is held and not sent into a frozen guest.
    await run.save()
    try:
        return await run.host.driver.set_power(machine.id, run.spec.power)
    except EXPECTED as error:
        if failed_before or isinstance(error, HostUnfit):
            run.stall(CANNOT_SLEEP, str(error))
        raise


async def keep_running(run: ClaimRun, machine: Machine) -> Machine:
    if run.claim.awake and machine.power is not Power.RUNNING:
        await _report_death(run, machine)
    run.note(machine)
    machine = await _reboot_if_asked(run, machine)
    if machine.power is Power.RUNNING:
        await _prepare_guest(run, machine)
        return machine
    if run.status.repaired_at and not run.has_passed(run.status.repaired_at):
        raise Waiting("Restarting", f"The machine keeps stopping by itself. {_prospect(machine)}")
    async with run.host.pace.turn():
        earlier_boot = machine.boot
        machine = run.note(await run.host.driver.set_power(machine.id, Power.RUNNING))
        if machine.boot != earlier_boot:
            if machine.memory_lost:
                message = f"The machine booted from its disk instead of resuming. {machine.memory_lost}"
                run.event("MemoryLost", message, warning=True)
            run.show("Starting", "Booting the machine.")
            await run.save()
        await _prepare_guest(run, machine)
    return machine


async def _prepare_guest(run: ClaimRun, machine: Machine) -> None:
    this_run = f"{machine.run}-{host_slept()}"
    if run.status.run != this_run:
        if run.claim.installed:
            await run.bootstrapper.resume(run.plan(), machine.clock_moved)
        run.status.run = this_run
        run.show("Starting", "Waiting for the cluster's API to answer.")
        await run.save()


async def _report_death(run: ClaimRun, machine: Machine) -> None:
    run.note(machine)
    run.status.run = None
    run.status.repaired_at = max(run.now, (run.status.repaired_at or run.now - REPAIR_PAUSE) + REPAIR_PAUSE)
    message = f"The machine stopped by itself. {_prospect(machine)}"
    run.event("MachineDied", message, warning=True)
    run.show("Restarting", message)
    await run.save()


def _prospect(machine: Machine) -> str:
    if machine.power is Power.PAUSED:
        return "It is paused, as when its Host's disk is full. Free some space there, and it carries on."
    return "It is being started again, on the same disk."


async def _reboot_if_asked(run: ClaimRun, machine: Machine) -> Machine:
    size = replace(run.spec.size, disk=max(run.spec.size.disk, machine.size.disk))
    if size != run.spec.size:
        run.stall("DiskCannotShrink", "A disk cannot shrink. Ask for its present size again, or for more.")
    if size != machine.size and not run.host.driver.capabilities.resize:
        size = machine.size
        run.stall("CannotResize", "This Host cannot resize machines. Ask for the present size again.")
    resizing = size != machine.size
    if not resizing and run.spec.restart in (None, run.status.restart):
        return machine
    note = ("Resizing", "Rebooting the machine at its new size.") if resizing else ("Rebooting", "Rebooting.")
    run.status.run = None
    run.event(*note)
    run.show(*note)
    await run.save()
    driver = run.host.driver
    machine = run.note(await (driver.resize(machine.id, size) if resizing else driver.shut_down(machine.id)))
    metrics.MACHINE_RESIZES.inc(resizing)
    run.status.restart = run.spec.restart
    return machine
