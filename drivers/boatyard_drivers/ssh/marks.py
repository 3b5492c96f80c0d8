"""The marks that a machine keeps for its node, and the line in which it describes that node."""

import json
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from boatyard_drivers import forwards, rules
from boatyard_drivers.protocol import (
    API_PORT,
    MESH_PORT,
    SSH_PORT,
    DriverError,
    Machine,
    Power,
    Size,
    Stage,
)

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Marks:
    format: int = FORMAT
    installation: str
    cluster: str
    stage: Stage
    created: datetime
    size: Size
    image: str

    def __str__(self) -> str:
        return _MARKS.dump_json(self).decode()


@dataclass(frozen=True)
class Node:
    marks: Marks
    machine: Machine
    ports: dict[int, int]
    """The port on the machine for each of the node's."""


_MARKS = TypeAdapter(Marks)


def parse(description: str, host: str) -> Node | None:
    """Reads what `describe` in machine/state.sh prints."""
    complete, power, launch, record = description.split("|", 3)
    if not record:
        return None
    machine_id, _, text = record.partition(" ")
    boot, run, *words = launch.split() or ("", "")
    try:
        if json.loads(text)["format"] > FORMAT:
            raise rules.too_new(machine_id)
        marks = _MARKS.validate_json(text)
        ports = dict(zip((SSH_PORT, API_PORT, MESH_PORT), map(int, words), strict=False))
    except (ValueError, KeyError, TypeError):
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
