"""The files and directories that one client has open."""

import errno
import itertools
import os
from collections.abc import Generator, Iterator
from contextlib import suppress

MOST = 8192

Entry = tuple[bytes, os.stat_result]


class Handles:
    def __init__(self) -> None:
        self._open: dict[bytes, tuple[int, Generator[Entry]]] = {}
        self._numbers = itertools.count()

    def add(self, descriptor: int) -> bytes:
        if len(self._open) >= MOST:
            os.close(descriptor)
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        handle = b"%d" % next(self._numbers)
        self._open[handle] = descriptor, _entries(descriptor)
        return handle

    def descriptor(self, handle: bytes) -> int:
        return self._open[handle][0]

    def unread_entries(self, handle: bytes) -> Iterator[Entry]:
        return self._open[handle][1]

    def close(self, handle: bytes) -> None:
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
