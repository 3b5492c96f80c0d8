"""What a driver stores of a machine: its marks and its shape, with a format version."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from pydantic import AwareDatetime, TypeAdapter
from pydantic_core import to_json

from boatyard_drivers import rules
from boatyard_drivers.protocol import Machine, MachineRequest, Power, Size, Stage

FORMAT = 1

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Versioned:
    format: int = FORMAT

    def __str__(self) -> str:
        """One line of JSON."""
        return to_json(self).decode()


@dataclass(frozen=True, kw_only=True)
class Record(Versioned):
    installation: str
    cluster: str
    stage: Stage
    created: AwareDatetime
    size: Size
    image: str

    @classmethod
    def launching(cls, request: MachineRequest, **more: Any) -> Self:
        return cls(
            installation=request.installation,
            cluster=request.cluster,
            stage=Stage.LAUNCHING,
            created=datetime.now(UTC),
            size=request.size,
            image=request.image,
            **more,
        )

    def machine(self, machine_id: str, power: Power, **state: Any) -> Machine:
        """`state` has the fields of Machine that a Record lacks."""
        return Machine(
            id=machine_id,
            installation=self.installation,
            cluster=self.cluster,
            stage=self.stage,
            created=self.created,
            size=self.size,
            image=self.image,
            power=power,
            **state,
        )


RECORD = TypeAdapter(Record)
_VERSIONED = TypeAdapter(Versioned)


def read(form: TypeAdapter[T], text: str | bytes, machine_id: str) -> T:
    """Refuses a newer format, whatever its fields are. Raises ValueError for a damaged text."""
    if _VERSIONED.validate_json(text).format > FORMAT:
        raise rules.too_new(machine_id)
    return form.validate_json(text)
