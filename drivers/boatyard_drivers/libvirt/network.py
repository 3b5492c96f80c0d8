"""A running guest's fence and forwarded ports. QEMU holds them, so it alone knows which it has."""

import json
import re
from dataclasses import dataclass
from itertools import islice

import libvirt
import libvirt_qemu

from boatyard_drivers import forwards
from boatyard_drivers.fence import wiring
from boatyard_drivers.libvirt import descriptors
from boatyard_drivers.libvirt.link import Link
from boatyard_drivers.libvirt.marks import Marked
from boatyard_drivers.protocol import DriverError
from boatyard_drivers.sockets import candidate_ports

_FORWARD = re.compile(r"\[HOST_FORWARD\] +\d+ +\S+ +(\d+) +\S+ +(\d+)")
_TRIES = 50


def ports(domain: libvirt.virDomain) -> dict[int, int]:
    """The host's port for each of the guest's."""
    return {int(guest): int(host) for host, guest in _FORWARD.findall(_ask(domain, "info usernet"))}


@dataclass(frozen=True)
class Network:
    """The one that a Host gives its guests."""

    link: Link
    mesh_address: str | None
    program: bytes

    def due(self, machine: Marked) -> list[wiring.Command]:
        return wiring.commands(_ask(machine.domain, wiring.QUERY), self.program)

    def fence(self, machine: Marked) -> None:
        if commands := self.due(machine):
            descriptors.hand_over(self.link, machine.domain, self.program)
        for name, arguments in commands:
            command = json.dumps({"execute": name, "arguments": arguments})
            if error := json.loads(libvirt_qemu.qemuMonitorCommand(machine.domain, command, 0)).get("error"):
                raise DriverError(f"The QEMU of machine {machine.marks.id} failed: {error['desc']}")

    def forward(self, machine: Marked) -> None:
        """Adds those that are missing, on the ports that the machine had before if they are free."""
        held = ports(machine.domain)
        missing = [guest for guest in forwards.PROTOCOLS if guest not in held]
        for guest in missing:
            for port in islice(candidate_ports(machine.marks.ports.get(guest, 0)), _TRIES):
                rule = forwards.rule(guest, port, self.mesh_address)
                if not _ask(machine.domain, f"hostfwd_add {wiring.USER_NETWORK} {rule}").strip():
                    held[guest] = port
                    break
            else:
                raise DriverError(f"QEMU cannot listen for {rule}. Does libvirt's host have that address?")
        if missing or held != machine.marks.ports:
            machine.change(ports=held, mesh_endpoint=forwards.mesh_endpoint(held, self.mesh_address))


def _ask(domain: libvirt.virDomain, command: str) -> str:
    flags = libvirt_qemu.VIR_DOMAIN_QEMU_MONITOR_COMMAND_HMP
    return str(libvirt_qemu.qemuMonitorCommand(domain, command, flags))
