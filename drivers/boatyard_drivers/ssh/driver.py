"""The Driver protocol over SSH to one machine, which holds one node."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import TypeVar

from boatyard_drivers import guest, rules
from boatyard_drivers.protocol import (
    Capabilities,
    DriverSettings,
    HostReport,
    Machine,
    MachineRequest,
    Power,
    Size,
    Stage,
)
from boatyard_drivers.remote.threads import in_own_thread
from boatyard_drivers.ssh import lifecycle
from boatyard_drivers.ssh.link import Link
from boatyard_drivers.ssh.marks import Node
from boatyard_drivers.ssh.options import Options
from boatyard_drivers.turns import SharedAttempt, Turns

POLL_SECONDS = 2

T = TypeVar("T")


class SshDriver:
    capabilities = Capabilities(save=False)

    def __init__(self, settings: DriverSettings) -> None:
        self._settings, self._options = settings, Options.parse(settings.options)
        self._link: Link | None = None
        self._connecting = SharedAttempt(self._connect)
        self._closed = False
        self._turns = Turns()
        self._listed: Sequence[Machine] = []

    async def probe(self) -> HostReport:
        await self.list()  # For `changes` to compare with.
        return await self._call(lifecycle.report)

    async def create(self, request: MachineRequest) -> Machine:
        def work(link: Link) -> Machine:
            settings = self._settings
            lifecycle.create(link, request, settings.images, settings.address, self._options.keep_image)
            return lifecycle.require(link, request.id).machine

        return await self._in_turn(rules.checked_name(request.id), work)

    async def get(self, machine_id: str) -> Machine | None:
        return next((machine for machine in await self.list() if machine.id == machine_id), None)

    async def list(self) -> Sequence[Machine]:
        node = await self._call(Link.node)
        self._listed = [node.machine] if node else []
        return self._listed

    async def set_power(self, machine_id: str, power: Power) -> Machine:
        address = self._settings.address
        return await self._change(machine_id, partial(lifecycle.set_power, power=power, address=address))

    async def shut_down(self, machine_id: str) -> Machine:
        return await self.set_power(machine_id, Power.STOPPED)

    async def resize(self, machine_id: str, size: Size) -> Machine:
        return await self._change(machine_id, partial(lifecycle.resize, size=size))

    async def mark(self, machine_id: str, stage: Stage) -> None:
        await self._change(machine_id, partial(lifecycle.mark, stage=stage))

    async def destroy(self, machine_id: str) -> None:
        keep_image = self._options.keep_image
        await self._in_turn(machine_id, lambda link: lifecycle.destroy(link, machine_id, keep_image))

    async def console(self, machine_id: str) -> str:
        def work(link: Link) -> str:
            lifecycle.require(link, machine_id)
            return link.call("console", guest.CONSOLE_KEPT)

        return await self._call(work)

    async def changes(self) -> AsyncIterator[str]:
        """It asks, which needs no program on the machine and also notices a machine that falls silent."""
        before = self._listed
        while True:
            now = await self.list()
            for machine_id in {machine.id for machine in {*before} ^ {*now}}:
                yield machine_id
            before = now
            await asyncio.sleep(POLL_SECONDS)

    async def connect(self, machine_id: str, port: int) -> socket.socket:
        def work(link: Link) -> socket.socket:
            # Asked each time, since a stopped node's port may be another program's by now.
            node = lifecycle.require(link, machine_id)
            if node.machine.power is Power.STOPPED:
                raise rules.not_running(machine_id)
            if not node.ports:
                raise rules.ports_lost(machine_id)
            return link.connect(node.ports[port])

        rules.check_port(port)
        return await self._call(work)

    async def fence(self) -> None:
        """Never called: nothing can keep a node's root from the machine."""

    async def close(self) -> None:
        self._closed = True
        await self._connecting.abandon()
        if self._link:
            await in_own_thread(self._link.close)

    async def _change(self, machine_id: str, change: Callable[[Link, Node], None]) -> Machine:
        def work(link: Link) -> Machine:
            change(link, lifecycle.require(link, machine_id))
            return lifecycle.require(link, machine_id).machine

        return await self._in_turn(machine_id, work)

    async def _in_turn(self, machine_id: str, work: Callable[[Link], T]) -> T:
        return await self._turns.take(machine_id, lambda: self._call(work))

    async def _call(self, work: Callable[[Link], T]) -> T:
        if self._closed:
            raise rules.closed()
        link = self._link if self._link and self._link.is_alive else await self._connecting.join()
        return await in_own_thread(partial(work, link))

    async def _connect(self) -> Link:
        def connect() -> Link:
            if self._link:
                self._link.close()
            self._link = Link(self._options.login, self._settings.credentials)
            if self._closed:
                self._link.close()
            return self._link

        return await in_own_thread(connect)
