"""Saved memory on disk. It counts only while it has its seal, which is written last and removed first."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from boatyard_drivers import records
from boatyard_drivers.files import sync, write_atomically
from boatyard_drivers.qemu.folder import Boot, Folder


@dataclass(frozen=True, kw_only=True)
class Seal(records.Versioned):
    boot: Boot
    machine_type: str
    """Versioned, so that a newer QEMU builds the same hardware."""
    disk: str
    memory: str


class Unusable(Exception):
    """Says why, as a sentence."""


_SEAL = TypeAdapter(Seal)


def is_sealed(folder: Folder) -> bool:
    return folder.saved_seal.exists()


def seal(folder: Folder, boot: Boot, machine_type: str) -> None:
    """From here on the QEMU that was saved must never run again."""
    for path in (folder.saved_ram, folder.saved_devices, folder.disk, folder.path):
        sync(path)
    made = Seal(boot=boot, machine_type=machine_type, disk=_disk_stamp(folder), memory=_memory_stamp(folder))
    write_atomically(folder.saved_seal, str(made))


def inspect(folder: Folder, processor: str) -> Seal | None:
    """None if nothing was saved. Raises Unusable if what was saved cannot be trusted."""
    if not folder.saved.exists():
        return None
    if not is_sealed(folder):
        raise Unusable("The save was interrupted.")
    try:
        found = _read_seal(folder)
        intact = found.memory == _memory_stamp(folder)
    except (FileNotFoundError, ValueError):
        intact = False
    if not intact:
        raise Unusable("The saved memory is damaged.")
    if found.disk != _disk_stamp(folder):
        raise Unusable("The disk has changed since the memory was saved.")
    if found.boot.processor != processor:
        raise Unusable(f"The memory was saved with {found.boot.processor}, and this host has {processor}.")
    return found


def refuse_newer(folder: Folder) -> None:
    with suppress(FileNotFoundError, ValueError):
        _read_seal(folder)


def discard(folder: Folder) -> None:
    """A QEMU that has mapped the RAM keeps it."""
    if is_sealed(folder):
        folder.saved_seal.unlink()
        sync(folder.saved)
    shutil.rmtree(folder.saved, ignore_errors=True)


def _read_seal(folder: Folder) -> Seal:
    return records.read(_SEAL, folder.saved_seal.read_bytes(), folder.id)


def _disk_stamp(folder: Folder) -> str:
    status = folder.disk.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _memory_stamp(folder: Folder) -> str:
    """Hashing the RAM would take several times as long as the whole restore."""
    status = folder.saved_ram.stat()
    with folder.saved_devices.open("rb") as devices:
        return f"{status.st_size} {status.st_mtime_ns} {hashlib.file_digest(devices, 'sha256').hexdigest()}"
