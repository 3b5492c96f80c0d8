"""The one way from a client's path to a file.

The kernel is given one name at a time, relative to an open directory, and told to follow no link. So there is
no check that a rename could overtake. Links still work in a guest, whose own kernel resolves them there.
"""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_PIN = os.O_PATH | os.O_NOFOLLOW


def deny() -> NoReturn:
    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


class Tree:
    def __init__(self, directory: str, hidden: Iterable[str]) -> None:
        """All are real paths. Nothing in a hidden directory can be reached, nor can it be moved away."""
        self._top = _names(os.fsencode(directory))
        self._root = os.open("/", _PIN)
        self._hidden: set[tuple[int, int]] = set()
        self._above_hidden: set[tuple[int, int]] = set()
        for path in hidden:
            names = _names(os.fsencode(path))
            with suppress(FileNotFoundError):
                for depth in range(1, len(names) + 1):
                    # Left open, because some file systems keep an inode's number only while it is in use.
                    found = _inode(os.fstat(os.open(b"/" + b"/".join(names[:depth]), os.O_PATH)))
                    (self._hidden if depth == len(names) else self._above_hidden).add(found)

    def hides(self, status: os.stat_result) -> bool:
        return _inode(status) in self._hidden

    @contextmanager
    def place(self, path: bytes, *, moving: bool = False) -> Iterator[tuple[int, bytes]]:
        """An open directory, and a name in it that need not exist. The caller must not follow that name."""
        *above, name = _names(path) or [b"."]
        # From / each time, so that a directory which is replaced on the host is served as it is now.
        directory = os.dup(self._root)
        try:
            for step in (*self._top, *above):
                parent, directory = directory, os.open(step, _PIN | os.O_DIRECTORY, dir_fd=directory)
                os.close(parent)
                if self.hides(os.fstat(directory)):
                    deny()
            with suppress(FileNotFoundError):
                status = os.lstat(name, dir_fd=directory)
                if self.hides(status) or (moving and _inode(status) in self._above_hidden):
                    deny()
            yield directory, name
        finally:
            os.close(directory)

    @contextmanager
    def pinned(self, path: bytes) -> Iterator[str]:
        """A name that stays with this regular file or directory, whatever is renamed meanwhile."""
        with self.place(path) as (directory, name):
            pin = os.open(name, _PIN, dir_fd=directory)
        try:
            # A device or a pipe would lead to something other than a file of this tree.
            if stat.S_IFMT(os.fstat(pin).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
                deny()
            yield f"/proc/self/fd/{pin}"
        finally:
            os.close(pin)


def _names(path: bytes) -> list[bytes]:
    names = [name for name in path.split(b"/") if name not in (b"", b".")]
    if b".." in names:
        deny()
    return names


def _inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
