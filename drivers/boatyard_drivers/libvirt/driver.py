"""The Driver protocol over a libvirt daemon."""

import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial

import libvirt

from boatyard_drivers import forwards, guest, rules
from boatyard_drivers.fence import frames
from boatyard_drivers.libvirt import definition, descriptors, lifecycle, marks, network, volumes
from boatyard_drivers.libvirt import power as switch
from boatyard_drivers.libvirt.caller import Caller
from boatyard_drivers.libvirt.images import Images
from boatyard_drivers.libvirt.link import Link
from boatyard_drivers.libvirt.marks import Marked
from boatyard_drivers.libvirt.options import Options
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
from boatyard_drivers.turns import Turns, for_all


class LibvirtDriver:
    def __init__(self, settings: DriverSettings) -> None:
        options = Options.parse(settings.options)
        self.capabilities = Capabilities(local=options.login is None)
        self._caller = Caller(options, settings.credentials)
        self._images = Images(settings.images)
        program = frames.program(settings.allowed_ports)
        self._network = partial(network.Network, mesh_address=settings.address, program=program)
        self._turns = Turns()

    async def probe(self) -> HostReport:
        return await self._caller.call(_report)

    async def fence(self) -> None:
        def is_outdated(link: Link, domain: libvirt.virDomain) -> bool:
            try:
                machine = marks.read(domain)
            except DriverError:
                return True  # Its update raises this again, and holds up no other.
            return machine is not None and switch.runs_unlike(machine, self._network(link))

        def outdated(link: Link) -> Sequence[str]:
            return [name for name, domain in marks.named(link.daemon).items() if is_outdated(link, domain)]

        def work(link: Link, machine: Marked) -> None:
            if switch.runs_unlike(machine, self._network(link)):
                self._network(link).fence(machine)

        async def update(machine_id: str) -> None:
            with suppress(NoSuchMachine):
                await self._change(machine_id, work)

        await for_all(map(update, await self._caller.call(outdated)))

    async def create(self, request: MachineRequest) -> Machine:
        def work(link: Link) -> Machine:
            return switch.describe(lifecycle.create(link, self._images, request, self._network(link)))

        return await self._turns.take(request.id, lambda: self._caller.call(work))

    async def get(self, machine_id: str) -> Machine | None:
        with suppress(NoSuchMachine):
            return await self._caller.call(
                lambda link: switch.describe(marks.require(link.daemon, machine_id))
            )
        return None

    async def list(self) -> Sequence[Machine]:
        def work(link: Link) -> Sequence[Machine]:
            machines = []
            for machine in marks.every(link.daemon):
                with marks.tolerating(libvirt.VIR_ERR_NO_DOMAIN):
                    machines.append(switch.describe(machine))
            return machines

        return await self._caller.call(work)

    async def set_power(self, machine_id: str, power: Power) -> Machine:
        def work(link: Link, machine: Marked) -> None:
            if power is Power.STOPPED:
                switch.stop(machine)
            elif power is Power.PAUSED:
                switch.pause(machine)
            elif machine.marks.complete:
                switch.run(machine, self._network(link))
            else:
                raise rules.half_made(machine_id)

        return await self._change(machine_id, work)

    async def shut_down(self, machine_id: str) -> Machine:
        return await self._change(
            machine_id, lambda link, machine: switch.shut_down(machine, self._network(link))
        )

    async def resize(self, machine_id: str, size: Size) -> Machine:
        return await self._change(
            machine_id, lambda link, machine: lifecycle.resize(link, machine, size, self._network(link))
        )

    async def mark(self, machine_id: str, stage: Stage) -> None:
        await self._change(machine_id, lambda _, machine: machine.change(stage=stage))

    async def destroy(self, machine_id: str) -> None:
        def work(link: Link) -> None:
            lifecycle.destroy(link, marks.require(link.daemon, machine_id))

        with suppress(NoSuchMachine):
            await self._turns.take(machine_id, lambda: self._caller.call(work))

    async def console(self, machine_id: str) -> str:
        def work(link: Link) -> bytes:
            found = marks.require(link.daemon, machine_id).marks
            name = volumes.of_machine(found, volumes.CONSOLE)
            return volumes.Pool(link, found.directory).tail(name, guest.CONSOLE_KEPT)

        return (await self._caller.call(work)).decode(errors="replace")

    def changes(self) -> AsyncIterator[str]:
        return self._caller.feed.follow(self._caller.is_connected, self.list)

    async def connect(self, machine_id: str, port: int) -> socket.socket:
        def work(link: Link) -> socket.socket | int:
            domain = marks.require(link.daemon, machine_id).domain
            # Asked each time, since a dead machine's port may be another program's by now.
            with marks.tolerating(libvirt.VIR_ERR_OPERATION_INVALID):
                if forwarded := network.ports(domain).get(port):
                    return link.tunnel.connect(forwarded) if link.tunnel else forwarded
            raise rules.not_running(machine_id)

        rules.check_port(port)
        way = await self._caller.call(work)
        with suppress(ConnectionError):
            return await forwards.connect(way) if isinstance(way, int) else way
        raise rules.not_running(machine_id)

    async def close(self) -> None:
        await self._caller.close()

    async def _change(self, machine_id: str, change: Callable[[Link, Marked], object]) -> Machine:
        def work(link: Link) -> Machine:
            change(link, marks.require(link.daemon, machine_id))
            return switch.describe(marks.require(link.daemon, machine_id))

        return await self._turns.take(machine_id, lambda: self._caller.call(work))


def _report(link: Link) -> HostReport:
    if link.tunnel:
        descriptors.check_programs(link.tunnel)
    kibibytes = link.daemon.getMemoryStats(libvirt.VIR_NODE_MEMORY_STATS_ALL_CELLS)
    return HostReport(
        accelerator=definition.accelerator(link.daemon).value,
        cpus=link.daemon.getInfo()[2],
        memory=kibibytes["total"] << 10,
        free_memory=sum(kibibytes[kind] for kind in ("free", "buffers", "cached")) << 10,
        free_disk=volumes.Pool(link, str(link.directory)).free(),
        isolates=True,
    )
