"""What a plug-in may say. Nothing that it says is used before it has been checked here."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, FailFast, Field, IPvAnyAddress, TypeAdapter

from boatyard_drivers import rules
from boatyard_drivers.protocol import HostReport, Machine

VERSION = 1
LONGEST_LINE = 2 << 20
LONGEST_TEXT = 1000
_ENDPOINT = re.compile(r"([\w.:\[\]-]+:\d+)?", re.ASCII)


class Failure(BaseModel):
    kind: str = ""
    message: str = ""


class Reply(BaseModel):
    id: int
    result: Any = None
    error: Failure | None = None


class Changed(BaseModel):
    changed: str = Field(max_length=100)


class Abilities(BaseModel):
    """Without `simulated`, which would have the controller take the plug-in for the sim driver."""

    pause: bool = False
    save: bool = False
    resize: bool = False


class Greeting(BaseModel):
    protocol: int
    capabilities: Abilities = Abilities()


class TcpAddress(BaseModel):
    address: IPvAnyAddress
    port: int = Field(ge=1, le=65535)


class UnixAddress(BaseModel):
    path: str = Field(pattern=r"^/[^\x00]+$", max_length=LONGEST_TEXT)


def _sound_machine(machine: Machine) -> Machine:
    if not rules.is_name(machine.id):
        raise ValueError("id must be a plain name")
    if machine.created.tzinfo is None or not 1970 <= machine.created.year < 3000:
        raise ValueError("created needs a time zone, and a year from 1970 to 2999")
    _check_amounts(*vars(machine.size).values(), abs(machine.clock_moved or 0))
    if not _ENDPOINT.fullmatch(machine.mesh_endpoint):
        raise ValueError("mesh_endpoint must be address:port")
    if any(isinstance(value, str) and len(value) > LONGEST_TEXT for value in vars(machine).values()):
        raise ValueError(f"a text is over {LONGEST_TEXT} characters")
    return machine


def _sound_report(report: HostReport) -> HostReport:
    if not rules.is_name(report.accelerator):
        raise ValueError("accelerator must be one word")
    _check_amounts(*(value for value in vars(report).values() if isinstance(value, int)))
    return report


def _check_amounts(*amounts: int) -> None:
    if not all(0 <= amount < 1 << 63 for amount in amounts):
        raise ValueError("an amount is negative, or needs over 63 bits")


_Machine = Annotated[Machine, AfterValidator(_sound_machine)]

LINE: TypeAdapter[Reply | Changed] = TypeAdapter(Reply | Changed)
GREETING = TypeAdapter(Greeting)
REPORT: TypeAdapter[HostReport] = TypeAdapter(Annotated[HostReport, AfterValidator(_sound_report)])
MACHINE: TypeAdapter[Machine] = TypeAdapter(_Machine)
MACHINE_OR_NONE: TypeAdapter[Machine | None] = TypeAdapter(_Machine | None)
# A line has room for millions of faults, and collecting them all would take gigabytes.
MACHINES: TypeAdapter[list[Machine]] = TypeAdapter(Annotated[list[_Machine], FailFast()])
ADDRESS: TypeAdapter[TcpAddress | UnixAddress] = TypeAdapter(TcpAddress | UnixAddress)
TEXT = TypeAdapter(str)
NOTHING: TypeAdapter[None] = TypeAdapter(None)
