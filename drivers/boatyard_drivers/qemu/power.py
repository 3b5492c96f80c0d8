"""Moves a machine between power states. The caller holds the machine's lock."""

import asyncio
import time
from contextlib import suppress

from boatyard_drivers.guest import SHUTDOWN_SECONDS
from boatyard_drivers.protocol import DriverError, Power
from boatyard_drivers.qemu import clock, monitor, network, process, save, saved
from boatyard_drivers.qemu.failures import explain
from boatyard_drivers.qemu.folder import Folder
from boatyard_drivers.qemu.launch import Launcher
from boatyard_drivers.qemu.threads import in_thread


async def observe(folder: Folder) -> Power:
    """Asks QEMU, which also pauses a guest by itself when the host's disk is full."""
    if process.is_alive(folder):
        with suppress(DriverError):
            return Power.RUNNING if await monitor.status(folder, seconds=3) == "running" else Power.PAUSED
    return Power.RUNNING if process.is_alive(folder) else Power.STOPPED


async def run(folder: Folder, launcher: Launcher) -> int | None:
    """Returns `Machine.clock_moved`."""
    await _settle(folder)
    if not process.is_alive(folder):
        await launcher.start(folder)
    await network.fence(folder, launcher.program)
    slept = await monitor.status(folder) not in ("running", "prelaunch")
    await _resume(folder)
    return await clock.tell_time(folder) if slept else None


async def pause(folder: Folder) -> None:
    await _settle(folder)
    if process.is_alive(folder):
        await monitor.ask(folder, "stop")


async def stop(folder: Folder) -> None:
    await _settle(folder)
    if not process.is_alive(folder):
        return
    status = await monitor.status(folder)
    if status == "prelaunch":  # The guest has not begun, so there is nothing to keep.
        await process.kill(folder)
        return
    launch = folder.running_launch()
    try:
        if status == "postmigrate":  # QEMU will not save twice without running in between.
            await _resume(folder)
        await monitor.ask(folder, "stop")
        await save.write(folder, launch.boot)
    except BaseException as error:
        await _settle(folder)
        if (survived := process.is_alive(folder)) and status != "paused":
            await _resume(folder)
        if not isinstance(error, DriverError | OSError):
            raise
        fate = (
            f"It is still {'paused' if status == 'paused' else 'running'}" if survived else "It has stopped"
        )
        raise DriverError(
            f"Machine {folder.id} could not be saved. {fate}. {explain(error, folder.path)}"
        ) from error
    await process.kill(folder)


async def shut_down(folder: Folder, launcher: Launcher) -> None:
    """A saved or paused guest is resumed first: its memory may hold writes that the disk lacks."""
    saved.refuse_newer(folder)
    with suppress(DriverError, saved.Unusable):
        await _settle(folder)
        if process.is_alive(folder) or await launcher.restore(folder):
            await network.fence(folder, launcher.program)
            await _resume(folder)
            await _press_power_button(folder)
    await process.kill(folder)
    await in_thread(saved.discard, folder)


async def _press_power_button(folder: Folder) -> None:
    """Again and again, since a guest that is still booting misses it."""
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while process.is_alive(folder) and time.monotonic() < deadline:
        await monitor.ask(folder, "system_powerdown", seconds=30)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.ended(folder), 2)


async def _resume(folder: Folder) -> None:
    if await monitor.status(folder) != "running":
        folder.begin_run()
        await monitor.ask(folder, "cont")


async def _settle(folder: Folder) -> None:
    """Finishes or undoes a save or a restore that was interrupted."""
    if not (folder.saved.exists() and process.is_alive(folder)):
        return
    if saved.is_sealed(folder):
        await process.kill(folder)
        return
    try:
        await save.abandon(folder)
    except DriverError:
        with suppress(TimeoutError):  # A QEMU that is dying stops answering before it is gone.
            await asyncio.wait_for(process.ended(folder), 5)
        if process.is_alive(folder):
            raise
