"""Sets a waking guest's clock through its second serial port, a second sooner than SSH could."""

import asyncio
import time
from contextlib import closing, suppress

from boatyard_drivers.qemu.folder import Folder
from boatyard_drivers.sockets import connect_unix

PATIENCE_SECONDS = 6
FRESH_SECONDS = 1.5
"""A later answer may mean a time that was out of date when it was set."""


async def tell_time(folder: Folder) -> int | None:
    """The seconds by which the guest's clock moved, or None if it did not confirm in time."""
    with suppress(OSError, ValueError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            reader, writer = await asyncio.open_unix_connection(sock=connect_unix(folder.clock))
            with closing(writer):
                moved = 0
                while True:  # A guest is slow only in its first moments, and SSH would be slower still.
                    asked = time.monotonic()
                    moved += await _exchange(reader, writer)
                    if time.monotonic() - asked < FRESH_SECONDS:
                        return moved
    return None


async def _exchange(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
    now = f"{time.time():.3f}".encode()
    writer.write(b"\n" + now + b"\n")
    while answer := await reader.readline():
        if answer.startswith(now):
            return int(answer.removeprefix(now))
    raise ConnectionAbortedError
