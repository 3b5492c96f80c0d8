"""The line in which a machine describes its node."""

import re
from dataclasses import dataclass

from boatyard_drivers import forwards, records, rules
from boatyard_drivers.protocol import API_PORT, MESH_PORT, SSH_PORT, DriverError, Machine, Power
from boatyard_drivers.records import RECORD, Record

_LAUNCH = re.compile(r"(\S+) (\S+) (\d{1,5}) (\d{1,5}) (\d{1,5})(?: (\S+))?", re.ASCII)


@dataclass(frozen=True)
class Node:
    marks: Record
    machine: Machine
    ports: dict[int, int]
    """The port on the machine for each of the node's."""


def parse(description: str, host: str) -> Node | None:
    """Reads what `describe` in machine/state.sh prints."""
    try:
        return _parse(description)
    except ValueError:
        raise DriverError(
            f"/var/lib/boatyard-node on {host} is damaged. Restore it, or give up the node: "
            "stop boatyard-node.service there, and delete the directory."
        ) from None


def _parse(description: str) -> Node | None:
    complete, power, launch, record = description.split("|", 3)
    if not record and complete == "false":  # The marks go last, so a complete node must have them.
        return None
    machine_id, _, text = record.partition(" ")
    marks = records.read(RECORD, text, machine_id)
    if not rules.is_name(machine_id):
        raise ValueError(machine_id)
    # Each boot writes the launch anew, so a damaged one counts as none.
    ports, state = {}, {}
    if match := _LAUNCH.fullmatch(launch):
        boot, run, *numbers, address = match.groups()
        ports = dict(zip((SSH_PORT, API_PORT, MESH_PORT), map(int, numbers), strict=True))
        state = {"boot": boot, "run": run, "mesh_endpoint": forwards.mesh_endpoint(ports, address)}
    return Node(marks, marks.machine(machine_id, Power(power), complete=complete == "true", **state), ports)
