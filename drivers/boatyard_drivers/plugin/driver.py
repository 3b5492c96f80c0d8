"""The Driver protocol over a plug-in. The common refusals are made here, so that no plug-in repeats them."""

import asyncio
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from boatyard_drivers import guest, rules, sockets
from boatyard_drivers.plugin import client, messages
from boatyard_drivers.protocol import (
    Capabilities,
    DriverError,
    DriverSettings,
    HostReport,
    HostUnfit,
    Machine,
    MachineRequest,
    NoSuchMachine,
    Power,
    Size,
    Stage,
)
from boatyard_drivers.turns import Turns


class PluginDriver:
    def __init__(self, program: Path, settings: DriverSettings) -> None:
        self._name = program.name
        self._client = client.Client(program, settings)
        self._call = self._client.call
        self._turns = Turns()

    @property
    def capabilities(self) -> Capabilities:
        return self._client.capabilities

    async def probe(self) -> HostReport:
        return await self._call("probe", messages.REPORT)

    async def fence(self) -> None:
        await self._call("fence", messages.NOTHING)

    async def create(self, request: MachineRequest) -> Machine:
        async def work() -> Machine:
            if machine := await self.get(request.id):
                rules.check_owner(machine, request.installation)
                if machine.complete:
                    return machine
            params = asdict(replace(request, seed=dict(request.seed)))
            return await self._call("create", messages.MACHINE, **params)

        return await self._turns.take(request.id, work)

    async def get(self, machine_id: str) -> Machine | None:
        with suppress(NoSuchMachine):
            return await self._call("get", messages.MACHINE_OR_NONE, id=rules.checked_name(machine_id))
        return None

    async def list(self) -> Sequence[Machine]:
        return await self._call("list", messages.MACHINES)

    async def set_power(self, machine_id: str, power: Power) -> Machine:
        async def work() -> Machine:
            machine = await self._require(machine_id)
            if power is machine.power or (power, machine.power) == (Power.PAUSED, Power.STOPPED):
                return machine
            if power is Power.RUNNING and not machine.complete:
                raise rules.half_made(machine_id)
            if power is Power.PAUSED and not self.capabilities.pause:
                raise HostUnfit(f"The plug-in {self._name} cannot pause machines. Stop the cluster instead.")
            if power is Power.STOPPED and not self.capabilities.save:
                return await self._call("shut_down", messages.MACHINE, id=machine_id)
            return await self._call("set_power", messages.MACHINE, id=machine_id, power=power)

        return await self._turns.take(machine_id, work)

    async def shut_down(self, machine_id: str) -> Machine:
        return await self._turns.take(
            rules.checked_name(machine_id), lambda: self._call("shut_down", messages.MACHINE, id=machine_id)
        )

    async def resize(self, machine_id: str, size: Size) -> Machine:
        async def work() -> Machine:
            rules.check_growth((await self._require(machine_id)).size, size)
            if not self.capabilities.resize:
                raise HostUnfit(
                    f"The plug-in {self._name} cannot resize machines. "
                    "Ask for the present size again, or make a new cluster."
                )
            await self._call("shut_down", messages.MACHINE, id=machine_id)
            return await self._call("resize", messages.MACHINE, id=machine_id, size=size)

        return await self._turns.take(machine_id, work)

    async def mark(self, machine_id: str, stage: Stage) -> None:
        await self._turns.take(
            rules.checked_name(machine_id),
            lambda: self._call("mark", messages.NOTHING, id=machine_id, stage=stage),
        )

    async def destroy(self, machine_id: str) -> None:
        with suppress(NoSuchMachine):
            await self._turns.take(
                rules.checked_name(machine_id), lambda: self._call("destroy", messages.NOTHING, id=machine_id)
            )

    async def console(self, machine_id: str) -> str:
        text = await self._call("console", messages.TEXT, id=rules.checked_name(machine_id))
        return text[-guest.CONSOLE_KEPT :]

    def changes(self) -> AsyncIterator[str]:
        return self._client.feed.follow(lambda: self._client.is_running, self.list)

    async def connect(self, machine_id: str, port: int) -> socket.socket:
        rules.check_port(port)
        place = await self._call("connect", messages.ADDRESS, id=rules.checked_name(machine_id), port=port)
        try:
            if isinstance(place, messages.UnixAddress):
                return sockets.connect_unix(Path(place.path))
            async with asyncio.timeout(client.QUICK_SECONDS):
                return await sockets.connect_tcp(str(place.address), place.port)
        except OSError as error:
            raise DriverError(
                f"Machine {machine_id} cannot be reached where {self._name} says it is ({place}): "
                f"{error.strerror or 'no answer'}."
            ) from None

    async def close(self) -> None:
        await self._client.close()

    async def _require(self, machine_id: str) -> Machine:
        if machine := await self.get(machine_id):
            return machine
        raise rules.missing(machine_id)
