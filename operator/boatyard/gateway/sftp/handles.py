"""The files and directories that one client has open."""

import errno
import os
from collections.abc import Generator, Iterator
from contextlib import suppress

MOST = 8192
LONGEST = 4200
"""A handle holds a path. Without a limit, a client could fill the host's memory with them."""

Entry = tuple[bytes, os.stat_result]


class Handles:
    def __init__(self) -> None:
        self._open: dict[bytes, tuple[int, Generator[Entry]]] = {}

    def __contains__(self, handle: bytes) -> bool:
        return handle in self._open

    def add(self, handle: bytes, descriptor: int) -> None:
        if len(self._open) >= MOST or len(handle) > LONGEST:
            os.close(descriptor)
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        self._open[handle] = descriptor, _entries(descriptor)

    def descriptor(self, handle: bytes) -> int:
        return self._open[handle][0]

    def unread_entries(self, handle: bytes) -> Iterator[Entry]:
        return self._open[handle][1]

    def close(self, handle: bytes) -> None:
        """One from an earlier connection is closed already."""
        if handle in self._open:
            descriptor, entries = self._open.pop(handle)
            entries.close()
            os.close(descriptor)

    def close_all(self) -> None:
        for handle in list(self._open):
            self.close(handle)


def _entries(directory: int) -> Generator[Entry]:
    itself = os.fstat(directory)
    yield from ((b".", itself), (b"..", itself))
    with os.scandir(directory) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # It was removed meanwhile.
                yield os.fsencode(entry.name), entry.stat(follow_symlinks=False)
