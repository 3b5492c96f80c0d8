"""SFTP version 3 as bytes (draft-ietf-secsh-filexfer-02)."""

import errno
import os
import struct
from collections.abc import Sequence
from typing import NamedTuple

INIT, VERSION, STATUS, HANDLE, DATA, NAME, ATTRS, EXTENDED, EXTENDED_REPLY = (
    1,
    2,
    101,
    102,
    103,
    104,
    105,
    200,
    201,
)
OK, EOF, NO_SUCH_FILE, PERMISSION_DENIED, FAILURE, BAD_MESSAGE, UNSUPPORTED = 0, 1, 2, 3, 4, 5, 8

_SIZE, _OWNER, _MODE, _TIMES = 1, 2, 4, 8
_CODES: dict[int | None, int] = {
    errno.ENOENT: NO_SUCH_FILE,
    errno.ENOTDIR: NO_SUCH_FILE,
    errno.EACCES: PERMISSION_DENIED,
    errno.EPERM: PERMISSION_DENIED,
    errno.EROFS: PERMISSION_DENIED,
}

Reply = tuple[int, bytes]


class Changes(NamedTuple):
    size: int | None
    mode: int | None
    times: tuple[int, int] | None


class Request:
    """Raises ValueError if it is shorter than it should be."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def number(self, width: int = 4) -> int:
        return int.from_bytes(self._take(width))

    def string(self) -> bytes:
        return self._take(self.number())

    def changes(self) -> Changes:
        """A new owner is passed over: files stay the host user's, and `cp -a` or `tar` must not fail."""
        given = self.number()
        size = self.number(8) if given & _SIZE else None
        self._take(8 if given & _OWNER else 0)
        mode = self.number() if given & _MODE else None
        return Changes(size, mode, (self.number(), self.number()) if given & _TIMES else None)

    def _take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise ValueError("the request is cut short")
        return self._data[start : self._at]


def string(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def status(code: int, message: str = "") -> Reply:
    return STATUS, code.to_bytes(4) + string(message.encode()) + string(b"")


def failure(error: OSError) -> Reply:
    return status(_CODES.get(error.errno, FAILURE), error.strerror or "")


def attributes(file: os.stat_result) -> bytes:
    times = (min(max(int(moment), 0), 2**32 - 1) for moment in (file.st_atime, file.st_mtime))
    given = _SIZE | _OWNER | _MODE | _TIMES
    return struct.pack("!IQ5I", given, file.st_size, file.st_uid, file.st_gid, file.st_mode, *times)


def names(entries: Sequence[tuple[bytes, os.stat_result]]) -> Reply:
    listed = (string(name) + string(b"") + attributes(file) for name, file in entries)
    return NAME, len(entries).to_bytes(4) + b"".join(listed)


def space(disk: os.statvfs_result) -> Reply:
    """OpenSSH's statvfs extension, with neither an id nor flags."""
    return EXTENDED_REPLY, struct.pack("!11Q", *disk[:8], 0, 0, disk.f_namemax)
