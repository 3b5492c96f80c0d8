"""One machine's directory: the names of its files, and its two records."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from boatyard_drivers import forwards, records, rules
from boatyard_drivers.files import write_atomically
from boatyard_drivers.protocol import DriverError
from boatyard_drivers.records import RECORD, Record
from boatyard_drivers.sockets import STABLE_PORTS


@dataclass(frozen=True, kw_only=True)
class Boot:
    """What stays the same from a boot to the next, through saves."""

    id: str
    processor: str
    memory_lost: str


@dataclass(frozen=True)
class Launch:
    """The latest QEMU process."""

    boot: Boot
    ports: dict[int, int]
    """The host's port for each of the guest's."""
    mesh_address: str | None = None
    """Where the mesh's port is bound, if not on loopback."""

    def __post_init__(self) -> None:
        if not all(self.ports.get(guest, 0) in STABLE_PORTS for guest in forwards.PROTOCOLS):
            raise ValueError("a port is missing")


_LAUNCH = TypeAdapter(Launch)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.id = path.name
        self.record_file = path / "machine.json"
        self.launch_file = path / "launch.json"
        self.complete = path / "complete"
        self.resumed = path / "resumed"
        self.base = path / "base.qcow2"
        self.disk = path / "disk.qcow2"
        self.kernel = path / "kernel"
        self.initrd = path / "initrd"
        self.cmdline = path / "cmdline"
        self.seed = path / "seed.tar"
        self.console = path / "console.log"
        self.log = path / "qemu.log"
        self.pid = path / "qemu.pid"
        self.process_lock = path / "qemu.lock"
        self.monitor = path / "monitor.sock"
        self.clock = path / "clock.sock"
        self.monitor_lock = path / "monitor.lock"
        self.saved = path / "saved"
        self.saved_ram = self.saved / "ram"
        self.saved_devices = self.saved / "devices"
        self.saved_seal = self.saved / "seal.json"

    def record(self) -> Record:
        try:
            return records.read(RECORD, self.record_file.read_bytes(), self.id)
        except FileNotFoundError:
            if not self.disk.exists():
                raise rules.missing(self.id) from None
            fault = "missing"
        except ValueError:
            fault = "damaged"
        raise DriverError(
            f"{self.record_file} is {fault}. Restore it, or give up the machine: "
            f"end any QEMU that has `-name {self.id}`, and delete the directory."
        )

    def write_record(self, record: Record) -> None:
        write_atomically(self.record_file, str(record))

    def launch(self) -> Launch | None:
        try:
            return _LAUNCH.validate_json(self.launch_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def running_launch(self) -> Launch:
        """It is written before QEMU starts, so one that runs must have it."""
        if launch := self.launch():
            return launch
        raise rules.ports_lost(self.id)

    def write_launch(self, launch: Launch) -> None:
        # Not durable: the process that it describes would not survive a power cut either.
        write_atomically(self.launch_file, _LAUNCH.dump_json(launch).decode(), durable=False)

    def run(self) -> str:
        try:
            return str(self.resumed.stat().st_mtime_ns)
        except FileNotFoundError:
            return ""

    def begin_run(self) -> None:
        """Kept as a file's time, so that a guest can be resumed when the disk is full."""
        now = time.time_ns()
        self.resumed.touch(0o600)
        os.utime(self.resumed, ns=(now, now))

    def empty(self) -> None:
        """Removes all but the marks. The disk goes first, since `create` takes it as proof of the rest."""
        self.disk.unlink(missing_ok=True)
        shutil.rmtree(self.saved, ignore_errors=True)
        for path in self.path.iterdir():
            if path != self.record_file and not path.is_dir():
                path.unlink()
