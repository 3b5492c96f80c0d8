"""The programs append to their own logs, so they lose nothing when the supervisor dies."""

import os
import shutil

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.standalone import layout
from boatyard.standalone.processes import ETCD

LIMIT = 4 * 2**20
LINES_SHOWN = 6
LINE_LENGTH = 300
ETCD_NEEDS = 130 * 2**20
"""It reserves two log files of 64 MB."""


def trim(name: str) -> None:
    """Empties a log that is over the limit, and keeps its end in NAME.log.1."""
    path = layout.log(name)
    if path.exists() and path.stat().st_size > LIMIT:
        end = _end(name, LIMIT)
        os.truncate(path, 0)
        path.with_suffix(".log.1").write_bytes(end)


def failure(name: str, what: str) -> BoatyardError:
    lines = _end(name, 4096).decode(errors="replace").strip().splitlines()[-LINES_SHOWN:]
    lines = [line[:LINE_LENGTH] for line in lines]
    message = "\n  ".join([f"{name} {what}. Its log, {layout.log(name)}, ends:", *lines])
    if shutil.disk_usage(paths.home()).free < ETCD_NEEDS:
        return BoatyardError(f"{message}\n{full_disk()}")
    if name == ETCD:
        message += (
            "\nIf its data is damaged or gone, restore the home from a backup. To give up every cluster "
            f"instead, run `boatyard down --keep-running` and remove {layout.state()}."
        )
    return BoatyardError(message)


def full_disk() -> BoatyardError:
    return BoatyardError(f"The disk that holds {paths.home()} is full. Free some space, and try again.")


def _end(name: str, size: int) -> bytes:
    with layout.log(name).open("a+b") as file:
        file.seek(max(0, file.tell() - size))
        return file.read(size)
