"""Cache entries: directories that are either whole or absent, whatever is killed or runs beside."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from boatyard.errors import NeedsPerson
from boatyard.sources import receipts
from boatyard.sources.receipts import State
from boatyard_drivers.files import sync
from boatyard_drivers.qemu.threads import in_thread

Progress = Callable[[str], None]


async def cached(entry: Path, fill: Callable[[Path], Awaitable[None]], progress: Progress) -> Path:
    """Returns `entry`, first having `fill` write it into an empty directory if it is absent or damaged."""
    if not _is_whole(entry):
        async with workspace(entry, progress) as directory:
            if not _is_whole(entry):
                if entry.exists():
                    progress(f"Replacing {entry}, which is damaged")
                    await in_thread(_throw_out, entry, directory / entry.name)
                await fill(directory)
                await in_thread(_publish, directory, entry)
    return entry


@asynccontextmanager
async def workspace(entry: Path, progress: Progress) -> AsyncIterator[Path]:
    """An empty directory beside `entry`, held by one task on this host at a time."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    directory, lock = _partial(entry), _lock(entry)
    if not _acquired(lock):
        progress("Waiting for the same download or build, which is already under way")
        while not _acquired(lock):
            await asyncio.sleep(0.1)
    try:
        await in_thread(_remove, directory)
        directory.mkdir()
        try:
            yield directory
        finally:
            await in_thread(_remove, directory)
    finally:
        lock.release()


def unfinished(parent: Path) -> list[Path]:
    """Entries that are being made, or whose maker was killed."""
    return [path.with_name(path.stem[1:]) for path in parent.glob(".*.partial")]


def discard(entry: Path) -> bool:
    """Removes an entry, or what was left of making it. False if it is being made, or is too new."""
    if receipts.state(entry) is State.NEWER:
        return False
    try:
        with _lock(entry):
            _remove(_partial(entry))
            _throw_out(entry, _partial(entry))
    except Timeout:
        return False
    return True


def _is_whole(entry: Path) -> bool:
    if (state := receipts.state(entry)) is State.NEWER:
        raise NeedsPerson(
            "CacheTooNew",
            f"{entry} was made by a newer Boatyard. Upgrade this one, or give it its own BOATYARD_CACHE.",
        )
    return state is State.WHOLE


def _throw_out(entry: Path, aside: Path) -> None:
    """It goes in one step, so that a part of it is never taken for the whole."""
    with suppress(FileNotFoundError):
        entry.rename(aside)
    _remove(aside)


def _publish(directory: Path, entry: Path) -> None:
    receipts.write(directory)
    for path in (*directory.iterdir(), directory):
        sync(path)
    directory.rename(entry)


def _partial(entry: Path) -> Path:
    return entry.with_name(f".{entry.name}.partial")


def _remove(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)


def _lock(entry: Path) -> FileLock:
    return FileLock(entry.with_name(f".{entry.name}.lock"), blocking=False)


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except Timeout:
        return False
    return True
