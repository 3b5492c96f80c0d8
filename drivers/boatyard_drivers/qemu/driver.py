"""The Driver protocol over QEMU processes on this host."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import psutil

from boatyard_drivers import accelerator, forwards, rules
from boatyard_drivers.files import make_private, sync
from boatyard_drivers.protocol import (
    Capabilities,
    DriverError,
    DriverSettings,
    HostReport,
    Machine,
    MachineRequest,
    NoSuchMachine,
    Power,
    Size,
    Stage,
)
from boatyard_drivers.qemu import changes, console, disk, network, process, programs
from boatyard_drivers.qemu import power as switch
from boatyard_drivers.qemu.describe import describe
from boatyard_drivers.qemu.failures import explained
from boatyard_drivers.qemu.folder import Folder
from boatyard_drivers.qemu.inventory import Inventory
from boatyard_drivers.qemu.launch import Launcher
from boatyard_drivers.qemu.locks import locked
from boatyard_drivers.qemu.threads import in_thread
from boatyard_drivers.records import Record
from boatyard_drivers.turns import for_all


class QemuDriver:
    capabilities = Capabilities(local=True)

    def __init__(self, settings: DriverSettings) -> None:
        rules.check_options("qemu", settings.options)
        self._images, self._address = settings.images, settings.address
        self._inventory = Inventory(settings.directory)
        self._accelerator = accelerator.detect()
        self._launcher = Launcher(self._inventory, self._accelerator, settings)
        self._fenced: set[tuple[str, str]] = set()
        """Each machine's run that has been checked, so that a QEMU that hangs later delays no sweep."""

    async def probe(self) -> HostReport:
        programs.check_installed()
        forwards.check_address(self._address)
        with explained(self._inventory.path):
            make_private(self._inventory.path)
            return HostReport(
                accelerator=self._accelerator.value,
                cpus=len(os.sched_getaffinity(0)),
                memory=psutil.virtual_memory().total,
                free_memory=psutil.virtual_memory().available,
                free_disk=psutil.disk_usage(str(self._inventory.path)).free,
                isolates=True,
            )

    async def fence(self) -> None:
        with explained(self._inventory.path):
            folders = self._inventory.folders()
        runs = {folder.id: folder.run() for folder in folders}
        self._fenced.intersection_update(runs.items())

        async def check(folder: Folder) -> None:
            await self._fence(folder)
            self._fenced.add((folder.id, runs[folder.id]))

        await for_all(check(each) for each in folders if (each.id, runs[each.id]) not in self._fenced)

    async def create(self, request: MachineRequest) -> Machine:
        programs.check_installed()
        marks = Record.launching(request)
        with explained(self._inventory.path):
            await self._inventory.add(self._inventory.folder(request.id), marks)
        async with self._changing(request.id) as folder:
            rules.check_owner(await describe(folder), request.installation)
            if not folder.complete.exists():
                if not folder.disk.exists():
                    # Nothing rests on the size or image yet, and the first ones may be why it failed.
                    if (record := folder.record()).size != request.size or record.image != request.image:
                        await in_thread(folder.empty)
                        folder.write_record(replace(record, size=request.size, image=request.image))
                    await disk.furnish(folder, self._inventory, self._images, request.seed)
                await switch.run(folder, self._launcher)
                folder.complete.touch(0o600)
                await in_thread(sync, folder.path)
            return await describe(folder)

    async def get(self, machine_id: str) -> Machine | None:
        with suppress(NoSuchMachine), explained(self._inventory.path):
            return await describe(self._inventory.folder(machine_id))
        return None

    async def list(self) -> Sequence[Machine]:
        with explained(self._inventory.path):
            folders = self._inventory.folders()
        return [found for found in await asyncio.gather(*(self.get(each.id) for each in folders)) if found]

    async def set_power(self, machine_id: str, power: Power) -> Machine:
        async with self._changing(machine_id) as folder:
            if power is Power.STOPPED:
                await switch.stop(folder)
            elif power is Power.PAUSED:
                await switch.pause(folder)
            elif folder.complete.exists():
                moved = await switch.run(folder, self._launcher)
                return replace(await describe(folder), clock_moved=moved)
            else:
                raise rules.half_made(machine_id)
            return await describe(folder)

    async def shut_down(self, machine_id: str) -> Machine:
        async with self._changing(machine_id) as folder:
            await switch.shut_down(folder, self._launcher)
            return await describe(folder)

    async def resize(self, machine_id: str, size: Size) -> Machine:
        async with self._changing(machine_id) as folder:
            rules.check_growth(folder.record().size, size)
            await switch.shut_down(folder, self._launcher)
            if folder.disk.exists():
                await disk.grow(folder, size.disk)
            folder.write_record(replace(folder.record(), size=size))
            return await describe(folder)

    async def mark(self, machine_id: str, stage: Stage) -> None:
        async with self._changing(machine_id) as folder:
            if (record := folder.record()).stage is not stage:
                await in_thread(folder.write_record, replace(record, stage=stage))

    async def destroy(self, machine_id: str) -> None:
        with suppress(NoSuchMachine):
            async with self._changing(machine_id) as folder:
                folder.complete.unlink(missing_ok=True)
                await process.kill(folder)
                await in_thread(folder.empty)
                await self._inventory.remove(folder)

    async def console(self, machine_id: str) -> str:
        folder = self._inventory.folder(machine_id)
        with explained(self._inventory.path):
            folder.record()
            return console.tail(folder).decode(errors="replace")

    def changes(self) -> AsyncIterator[str]:
        return changes.watch(self._inventory)

    async def connect(self, machine_id: str, port: int) -> socket.socket:
        rules.check_port(port)
        folder = self._inventory.folder(machine_id)
        with explained(self._inventory.path), suppress(ConnectionError):
            # A dead machine's port may be another program's by now.
            if process.is_alive(folder):
                return await forwards.connect(folder.running_launch().ports[port])
            folder.record()  # Only now, so that a guest whose record is damaged can still be reached.
        raise rules.not_running(machine_id)

    async def close(self) -> None:
        """Nothing is held between calls."""

    async def _fence(self, folder: Folder) -> None:
        program = self._launcher.program
        with suppress(DriverError):  # A QEMU that is starting or ending is silent. The lock waits that out.
            if not (process.is_alive(folder) and await network.runs_unlike(folder, program)):
                return
        with suppress(NoSuchMachine):
            async with self._changing(folder.id):
                if process.is_alive(folder):
                    await network.fence(folder, program, network.PATIENCE_SECONDS)

    @asynccontextmanager
    async def _changing(self, machine_id: str) -> AsyncIterator[Folder]:
        folder = self._inventory.folder(machine_id)
        with explained(self._inventory.path):
            folder.record()
            async with locked(folder.path):
                folder.record()  # The lock's last holder may have destroyed it.
                yield folder
