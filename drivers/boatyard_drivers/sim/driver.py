"""The Driver protocol over pretend machines."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from boatyard_drivers import inotify, rules
from boatyard_drivers.protocol import (
    MESH_PORT,
    Capabilities,
    DriverError,
    DriverSettings,
    HostReport,
    Machine,
    MachineRequest,
    Power,
    Size,
    Stage,
)
from boatyard_drivers.records import Record
from boatyard_drivers.sim.faults import Injector
from boatyard_drivers.sim.options import Options
from boatyard_drivers.sim.store import Store


class SimDriver:
    capabilities = Capabilities(simulated=True, local=True)

    def __init__(self, settings: DriverSettings) -> None:
        self.directory = settings.directory
        self._options = Options.parse(settings.options)
        self._store = Store(settings.directory)
        self._faults = Injector(self._store, self._options)
        self._echoes: set[asyncio.Task[None]] = set()

    def disk(self, machine_id: str) -> Path:
        """A directory for a simulated guest's state. It goes when the machine does."""
        return self._store.disk(machine_id)

    async def probe(self) -> HostReport:
        with self._faults.around("probe"):
            return HostReport(
                accelerator="simulation",
                cpus=100_000,
                memory=1 << 48,
                free_memory=1 << 48,
                free_disk=1 << 50,
                isolates=self._options.isolates,
                most_machines=self._options.most_machines,
            )

    async def fence(self) -> None:
        with self._faults.around("fence"):
            pass

    async def create(self, request: MachineRequest) -> Machine:
        with self._faults.around("create"):
            machine = self._store.read(request.id) or self._store.add(_marks(request))
            rules.check_owner(machine, request.installation)
            if machine.complete:
                return machine
            await asyncio.sleep(self._options.create_delay)
            return self._store.write(_started(replace(self._store.require(request.id), complete=True)))

    async def get(self, machine_id: str) -> Machine | None:
        with self._faults.around("get"):
            return self._store.read(machine_id)

    async def list(self) -> Sequence[Machine]:
        with self._faults.around("list"):
            return self._store.read_all()

    async def set_power(self, machine_id: str, power: Power) -> Machine:
        with self._faults.around("set_power"):
            machine = self._store.require(machine_id)
            if power is machine.power or (power, machine.power) == (Power.PAUSED, Power.STOPPED):
                return machine
            if power is Power.RUNNING:
                return self._store.write(_started(machine))
            return self._store.write(replace(machine, power=power, saved=power is Power.STOPPED))

    async def shut_down(self, machine_id: str) -> Machine:
        with self._faults.around("shut_down"):
            machine = self._store.require(machine_id)
            return self._store.write(replace(machine, power=Power.STOPPED, saved=False))

    async def resize(self, machine_id: str, size: Size) -> Machine:
        with self._faults.around("resize"):
            machine = self._store.require(machine_id)
            rules.check_growth(machine.size, size)
            return self._store.write(replace(machine, power=Power.STOPPED, saved=False, size=size))

    async def mark(self, machine_id: str, stage: Stage) -> None:
        with self._faults.around("mark"):
            self._store.write(replace(self._store.require(machine_id), stage=stage))

    async def destroy(self, machine_id: str) -> None:
        with self._faults.around("destroy"):
            if machine := self._store.read(machine_id):
                self._store.remove(machine)

    async def console(self, machine_id: str) -> str:
        with self._faults.around("console"):
            return f"{self._store.require(machine_id).id} is simulated, so it prints nothing.\n"

    async def changes(self) -> AsyncIterator[str]:
        written: asyncio.Queue[str] = asyncio.Queue()

        def look(machine_id: str) -> Machine | None:
            with suppress(DriverError):  # One that cannot be read must not hide the others' changes.
                return self._store.read(machine_id)
            return None

        with inotify.watching(self._store.machines, written.put_nowait):
            known = {path.name: look(path.name) for path in self._store.machines.iterdir()}
            while True:
                machine_id = await written.get()
                if not rules.is_name(machine_id):
                    continue
                before, now = known.pop(machine_id, None), look(machine_id)
                if now:
                    known[machine_id] = now
                # Comparing more than the power catches a start and a crash that came between two looks.
                if not before or not now or (now.power is not Power.RUNNING and _life(now) != _life(before)):
                    yield machine_id

    async def connect(self, machine_id: str, port: int) -> socket.socket:
        with self._faults.around("connect"):
            rules.check_port(port)
            if self._store.require(machine_id).power is not Power.RUNNING:
                raise rules.not_running(machine_id)
        near, far = socket.socketpair()
        near.setblocking(False)
        far.setblocking(False)
        echo = asyncio.create_task(_echo(far))
        self._echoes.add(echo)
        echo.add_done_callback(self._echoes.discard)
        echo.add_done_callback(lambda _: far.close())
        return near

    async def close(self) -> None:
        for echo in self._echoes:
            echo.cancel()
        await asyncio.gather(*self._echoes, return_exceptions=True)


def _marks(request: MachineRequest) -> Machine:
    return Record.launching(request).machine(request.id, Power.STOPPED, complete=False)


def _started(machine: Machine) -> Machine:
    if not machine.complete:
        raise rules.half_made(machine.id)
    run = secrets.token_hex(8)
    boot = machine.boot if machine.saved or machine.power is Power.PAUSED else run
    endpoint = f"192.0.2.1:{MESH_PORT}"
    return replace(machine, power=Power.RUNNING, saved=False, run=run, boot=boot, mesh_endpoint=endpoint)


def _life(machine: Machine) -> tuple[Power, str, bool]:
    return machine.power, machine.run, machine.saved


async def _echo(peer: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(ConnectionError):
        while data := await loop.sock_recv(peer, 1 << 18):
            await loop.sock_sendall(peer, data)
