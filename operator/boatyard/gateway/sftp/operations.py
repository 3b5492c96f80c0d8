"""What each request does to the tree."""

# pathlib cannot work on descriptors.
# ruff: noqa: PTH101, PTH112, PTH116, PTH123

import errno
import itertools
import os
import stat
from collections.abc import Callable

from boatyard.gateway.sftp import wire
from boatyard.gateway.sftp.handles import Handles
from boatyard.gateway.sftp.tree import Tree, deny
from boatyard.gateway.sftp.wire import Changes, Reply, Request

LARGEST_READ = 128 << 10
ENTRIES_PER_REPLY = 400
"""With the longest names, that is just under the 128 KiB that sshfs accepts."""
EXTENSIONS = {
    b"posix-rename@openssh.com": b"1",
    b"hardlink@openssh.com": b"1",
    b"fsync@openssh.com": b"1",
    b"statvfs@openssh.com": b"2",
}
_READ, _WRITE, _APPEND, _CREATE, _TRUNCATE, _EXCLUSIVE = 1, 2, 4, 8, 16, 32
_RAISES_PRIVILEGE = stat.S_ISUID | stat.S_ISGID


class Operations:
    def __init__(self, tree: Tree, handles: Handles, *, writable: bool) -> None:
        self._tree, self._handles, self._writable = tree, handles, writable
        self._may_repeat: set[int] = set()
        """Descriptors, opened again for appending, that have had nothing new yet."""
        self._reading: dict[int | bytes, Callable[[Request], Reply | None]] = {
            3: self._open,
            4: lambda request: handles.close(request.string()),
            5: self._read,
            7: self._status,
            8: lambda request: (wire.ATTRS, wire.attributes(os.fstat(self._file(request)))),
            11: self._open_directory,
            12: self._read_directory,
            19: self._read_link,
            b"fsync@openssh.com": lambda request: os.fsync(self._file(request)),
            b"statvfs@openssh.com": self._space,
        }
        self._writing: dict[int | bytes, Callable[[Request], Reply | None]] = {
            6: self._write,
            9: self._change,
            10: lambda request: _apply(self._file(request), request.changes()),
            13: lambda request: self._remove(request, os.unlink),
            14: self._make_directory,
            15: lambda request: self._remove(request, os.rmdir),
            20: self._make_link,
            b"posix-rename@openssh.com": self._rename,
            b"hardlink@openssh.com": self._make_hard_link,
        }

    def answer(self, kind: int, request: Request) -> Reply:
        try:
            name = request.string() if kind == wire.EXTENDED else kind
            if name in self._writing and not self._writable:
                deny()
            if operation := self._reading.get(name) or self._writing.get(name):
                return operation(request) or wire.status(wire.OK)
            return wire.status(wire.UNSUPPORTED)
        except OSError as error:
            return wire.failure(error)
        except (ValueError, OverflowError, KeyError):
            return wire.status(wire.BAD_MESSAGE)

    def _file(self, request: Request) -> int:
        """One that was opened before a sleep is opened again, if it is still the file that it was."""
        handle = request.string()
        if handle not in self._handles:
            parts = Request(handle)
            _, asked, inode, path = parts.string(), parts.number(), parts.number(8), parts.string()
            descriptor = self._descriptor(path, asked & (_READ | _WRITE | _APPEND), None)
            if os.fstat(descriptor).st_ino != inode:
                os.close(descriptor)
                raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
            self._handles.add(handle, descriptor)
            if asked & _APPEND:
                self._may_repeat.add(descriptor)
        return self._handles.descriptor(handle)

    def _handle(self, descriptor: int, recipe: bytes = b"") -> Reply:
        handle = wire.string(os.urandom(8)) + recipe
        self._may_repeat.discard(descriptor)  # The number may have been another file's.
        self._handles.add(handle, descriptor)
        return wire.HANDLE, wire.string(handle)

    def _open(self, request: Request) -> Reply:
        path, asked, mode = request.string(), request.number(), request.changes().mode
        descriptor = self._descriptor(path, asked, mode)
        inode = os.fstat(descriptor).st_ino
        return self._handle(descriptor, asked.to_bytes(4) + inode.to_bytes(8) + wire.string(path))

    def _descriptor(self, path: bytes, asked: int, mode: int | None) -> int:
        if asked != _READ and not self._writable:
            deny()
        flags = (os.O_RDWR if asked & _READ else os.O_WRONLY) if asked & _WRITE else os.O_RDONLY
        flags |= (os.O_APPEND if asked & _APPEND else 0) | (os.O_TRUNC if asked & _TRUNCATE else 0)
        if asked & _CREATE:
            try:
                with self._tree.place(path) as (directory, name):
                    flags_if_new = flags | os.O_CREAT | os.O_EXCL  # O_EXCL follows no link.
                    return os.open(name, flags_if_new, _plain(mode, 0o644), dir_fd=directory)
            except FileExistsError:
                if asked & _EXCLUSIVE:
                    raise
        with self._tree.pinned(path) as file:
            # The kernel would do this by itself, unless the server is root.
            if asked & _WRITE and (old := os.stat(file).st_mode) & _RAISES_PRIVILEGE:
                _apply(file, Changes(None, old, None))
            return os.open(file, flags)

    def _read(self, request: Request) -> Reply:
        file, offset, size = self._file(request), request.number(8), request.number()
        data = os.pread(file, min(size, LARGEST_READ), offset)
        return (wire.DATA, wire.string(data)) if data else wire.status(wire.EOF)

    def _write(self, request: Request) -> None:
        file, offset, data = self._file(request), request.number(8), request.string()
        if file in self._may_repeat:
            # An append ignores its offset, so what the last connection wrote would be there twice.
            with open(f"/proc/self/fd/{file}", "rb") as reader:
                there = os.pread(reader.fileno(), len(data), offset)
            if there == data:
                return
            self._may_repeat.discard(file)
            if data.startswith(there):
                data, offset = data[len(there) :], offset + len(there)
        while data:
            written = os.pwrite(file, data, offset)
            data, offset = data[written:], offset + written

    def _status(self, request: Request) -> Reply:
        with self._tree.place(request.string()) as (directory, name):
            return wire.ATTRS, wire.attributes(os.lstat(name, dir_fd=directory))

    def _change(self, request: Request) -> None:
        path, changes = request.string(), request.changes()
        if changes.times:
            with self._tree.place(path) as (directory, name):
                os.utime(name, changes.times, dir_fd=directory, follow_symlinks=False)
        if changes.size is not None or changes.mode is not None:
            with self._tree.pinned(path) as file:
                _apply(file, changes)

    def _open_directory(self, request: Request) -> Reply:
        with self._tree.pinned(request.string()) as directory:
            return self._handle(os.open(directory, os.O_RDONLY | os.O_DIRECTORY))

    def _read_directory(self, request: Request) -> Reply:
        unread = self._handles.unread_entries(request.string())
        shown = (entry for entry in unread if not self._tree.hides(entry[1]))
        entries = list(itertools.islice(shown, ENTRIES_PER_REPLY))
        return wire.names(entries) if entries else wire.status(wire.EOF)

    def _make_directory(self, request: Request) -> None:
        with self._tree.place(request.string()) as (directory, name):
            os.mkdir(name, _plain(request.changes().mode, 0o755), dir_fd=directory)

    def _remove(self, request: Request, remove: Callable[..., None]) -> None:
        with self._tree.place(request.string()) as (directory, name):
            remove(name, dir_fd=directory)

    def _rename(self, request: Request) -> None:
        with (
            self._tree.place(request.string(), moving=True) as (source, old),
            self._tree.place(request.string()) as (target, new),
        ):
            os.rename(old, new, src_dir_fd=source, dst_dir_fd=target)

    def _read_link(self, request: Request) -> Reply:
        with self._tree.place(request.string()) as (directory, name):
            return wire.names([(os.readlink(name, dir_fd=directory), os.lstat(name, dir_fd=directory))])

    def _make_link(self, request: Request) -> None:
        text = request.string()  # First, as OpenSSH has it, and not as the draft does.
        with self._tree.place(request.string()) as (directory, name):
            os.symlink(text, name, dir_fd=directory)

    def _make_hard_link(self, request: Request) -> None:
        with (
            self._tree.place(request.string()) as (source, old),
            self._tree.place(request.string()) as (target, new),
        ):
            os.link(old, new, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)

    def _space(self, request: Request) -> Reply:
        with self._tree.place(request.string()) as (directory, _):
            return wire.space(os.statvfs(directory))


def _plain(mode: int | None, default: int) -> int:
    """A guest must not leave a program that runs as the host's user for whoever finds it."""
    return default if mode is None else stat.S_IMODE(mode) & ~_RAISES_PRIVILEGE


def _apply(file: int | str, changes: Changes) -> None:
    if changes.size is not None:
        os.truncate(file, changes.size)
    if changes.mode is not None:
        shared_group = changes.mode & stat.S_ISGID if os.path.isdir(file) else 0
        os.chmod(file, _plain(changes.mode, 0) | shared_group)
    if changes.times:
        os.utime(file, changes.times)
