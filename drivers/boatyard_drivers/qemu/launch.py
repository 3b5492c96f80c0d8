"""Starts a machine's QEMU, paused: from saved memory if that can be trusted, else ready to boot."""

import asyncio
import secrets
import socket
from contextlib import suppress

from boatyard_drivers import forwards
from boatyard_drivers.accelerator import Accelerator
from boatyard_drivers.fence import frames
from boatyard_drivers.protocol import DriverError, DriverSettings
from boatyard_drivers.qemu import command, console, monitor, process, saved
from boatyard_drivers.qemu.folder import Boot, Folder, Launch
from boatyard_drivers.qemu.inventory import Inventory
from boatyard_drivers.qemu.threads import in_thread

_PORT_TAKEN = "host forwarding rule"


class Launcher:
    def __init__(self, inventory: Inventory, accelerator: Accelerator, settings: DriverSettings) -> None:
        self.program = frames.program(settings.allowed_ports)
        """The filter for its guests' frames."""
        self._address = settings.address
        self._inventory = inventory
        self._accelerator = accelerator

    async def start(self, folder: Folder) -> None:
        try:
            if await self.restore(folder):
                return
            memory_lost = ""
        except saved.Unusable as reason:
            memory_lost = str(reason)
        boot = Boot(id=secrets.token_hex(8), processor=self._accelerator.processor, memory_lost=memory_lost)
        await self._start(folder, boot, None)

    async def restore(self, folder: Folder) -> bool:
        """False if nothing was saved. Raises Unusable if it cannot be restored."""
        if not (seal := saved.inspect(folder, self._accelerator.processor)):
            return False
        try:
            await self._start(folder, seal.boot, seal)
        except DriverError as error:
            raise saved.Unusable(f"The saved memory could not be loaded. {error}") from error
        return True

    async def _start(self, folder: Folder, boot: Boot, seal: saved.Seal | None) -> None:
        console.trim(folder)
        for tries_left in (2, 1, 0):
            try:
                await self._spawn(folder, boot, seal)
                break
            except BaseException as error:
                await process.kill(folder)
                # Another program can take a port between our look and QEMU's bind.
                if not (tries_left and isinstance(error, DriverError) and _PORT_TAKEN in str(error)):
                    raise
        # Spent before the guest can change the disk, but only now: a host on which no QEMU starts,
        # for want of memory perhaps, has not shown that the saved memory is at fault.
        await in_thread(saved.discard, folder)

    async def _spawn(self, folder: Folder, boot: Boot, seal: saved.Seal | None) -> None:
        launches = [each for other in self._inventory.folders() if (each := other.launch())]
        reserved = {port for launch in launches for port in launch.ports.values()}
        previous = folder.launch()
        ports = forwards.choose(previous.ports if previous else {}, reserved, self._address)
        launch = Launch(boot, ports, self._address)
        folder.write_launch(launch)
        machine_type = seal.machine_type if seal else command.NEWEST_MACHINE_TYPE
        line = command.build(folder, self._accelerator, launch, machine_type, restoring=bool(seal))
        if seal:
            await _spawn_and_feed(folder, line)
        else:
            await process.spawn(folder, line)
        while await monitor.status(folder) == "inmigrate":
            await asyncio.sleep(0.005)


async def _spawn_and_feed(folder: Folder, line: list[str]) -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs, folder.saved_devices.open("rb") as devices:
        await process.spawn(folder, line, incoming=theirs)
        theirs.close()
        ours.setblocking(False)
        with suppress(ConnectionError):  # QEMU ended, and its log says why.
            async with asyncio.timeout(120):
                await asyncio.get_running_loop().sock_sendfile(ours, devices)
