"""The line in which a machine describes its node."""

from dataclasses import dataclass

from boatyard_drivers import forwards, records
from boatyard_drivers.protocol import (
    API_PORT,
    MESH_PORT,
    SSH_PORT,
    DriverError,
    Machine,
    Power,
)
from boatyard_drivers.records import RECORD, Record


@dataclass(frozen=True)
class Node:
    marks: Record
    machine: Machine
    ports: dict[int, int]
    """The port on the machine for each of the node's."""


def parse(description: str, host: str) -> Node | None:
    """Reads what `describe` in machine/state.sh prints."""
    complete, power, launch, record = description.split("|", 3)
    if not record:
        return None
    machine_id, _, text = record.partition(" ")
    boot, run, *words = launch.split() or ("", "")
    try:
        marks = records.read(RECORD, text, machine_id)
        ports = dict(zip((SSH_PORT, API_PORT, MESH_PORT), map(int, words), strict=False))
    except records.DAMAGED:
        raise DriverError(
            f"/var/lib/boatyard-node on {host} is damaged. Restore it, or give up the node: "
            "stop boatyard-node.service there, and delete the directory."
        ) from None
    machine = Machine(
        id=machine_id,
        installation=marks.installation,
        cluster=marks.cluster,
        stage=marks.stage,
        created=marks.created,
        size=marks.size,
        image=marks.image,
        power=Power(power),
        complete=complete == "true",
        boot=boot,
        run=run,
        mesh_endpoint=forwards.mesh_endpoint(ports, "".join(words[3:])) if ports else "",
    )
    return Node(marks, machine, ports)
