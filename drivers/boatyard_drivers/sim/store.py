"""A file per pretend machine, and a record of every create and destroy."""

import os
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from boatyard_drivers import records, rules
from boatyard_drivers.files import make_private, write_atomically
from boatyard_drivers.protocol import DriverError, Machine


@dataclass(frozen=True)
class Entry:
    action: Literal["create", "destroy"]
    at: datetime
    machine: Machine
    """As it was then."""


@dataclass(frozen=True, kw_only=True)
class _Stored(records.Versioned):
    machine: Machine


_STORED = TypeAdapter(_Stored)
_ENTRY = TypeAdapter(Entry)


class Store:
    def __init__(self, directory: Path) -> None:
        self.machines = directory / "sim" / "machines"
        self.faults = directory / "sim" / "faults"
        self._disks = directory / "sim" / "disks"
        self._history = directory / "sim" / "history.jsonl"
        make_private(self.machines)
        make_private(self.faults)

    def read(self, machine_id: str) -> Machine | None:
        path = self._path(machine_id)
        try:
            return records.read(_STORED, path.read_bytes(), machine_id).machine
        except FileNotFoundError:
            return None
        except ValueError:
            raise DriverError(f"{path} is damaged. Delete it to forget that pretend machine.") from None

    def require(self, machine_id: str) -> Machine:
        if machine := self.read(machine_id):
            return machine
        raise rules.missing(machine_id)

    def read_all(self) -> list[Machine]:
        names = sorted(path.name for path in self.machines.iterdir())
        return [machine for name in names if rules.is_name(name) and (machine := self.read(name))]

    def write(self, machine: Machine) -> Machine:
        write_atomically(self._path(machine.id), str(_Stored(machine=machine)), durable=False)
        return machine

    # The record is written first: a kill may repeat an entry, but never hides an action.
    def add(self, machine: Machine) -> Machine:
        self._record(Entry("create", datetime.now(UTC), machine))
        return self.write(machine)

    def remove(self, machine: Machine) -> None:
        self._record(Entry("destroy", datetime.now(UTC), machine))
        shutil.rmtree(self._disks / machine.id, ignore_errors=True)
        self._path(machine.id).unlink(missing_ok=True)

    def disk(self, machine_id: str) -> Path:
        if not self._path(machine_id).exists():
            raise rules.missing(machine_id)
        make_private(self._disks / machine_id)
        return self._disks / machine_id

    def history(self) -> list[Entry]:
        lines = self._history.read_bytes().splitlines() if self._history.exists() else []
        return [_ENTRY.validate_json(line) for line in lines]

    def _record(self, entry: Entry) -> None:
        with os.fdopen(os.open(self._history, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
            file.write(_ENTRY.dump_json(entry) + b"\n")

    def _path(self, machine_id: str) -> Path:
        return self.machines / rules.checked_name(machine_id)
