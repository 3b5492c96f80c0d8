"""What a driver stores of a machine: its marks and its shape, with a format version."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import TypeAdapter

from boatyard_drivers import rules
from boatyard_drivers.protocol import MachineRequest, Size, Stage

FORMAT = 1
DAMAGED = (ValueError, KeyError, TypeError)

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Record:
    format: int = FORMAT
    installation: str
    cluster: str
    stage: Stage
    created: datetime
    size: Size
    image: str

    @classmethod
    def launching(cls, request: MachineRequest) -> "Record":
        return cls(
            installation=request.installation,
            cluster=request.cluster,
            stage=Stage.LAUNCHING,
            created=datetime.now(UTC),
            size=request.size,
            image=request.image,
        )

    def __str__(self) -> str:
        """One line of JSON."""
        return RECORD.dump_json(self).decode()


RECORD = TypeAdapter(Record)


def read(form: TypeAdapter[T], text: str | bytes, machine_id: str) -> T:
    """Refuses a newer format, whatever its fields are. Raises one of DAMAGED."""
    if json.loads(text)["format"] > FORMAT:
        raise rules.too_new(machine_id)
    return form.validate_json(text)
