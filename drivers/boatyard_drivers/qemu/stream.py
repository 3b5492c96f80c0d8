"""Splits QEMU's migration stream into a flat image of the guest's RAM and everything else.

A QEMU that maps the flat image needs only the rest, so it restores without reading the RAM. The rest is
itself a valid stream. From the first thing that is not understood, all goes there: a newer format makes
restoring slower, never wrong. The guest must be paused, so that no page changes between two sendings.
"""

import os
import struct
from typing import BinaryIO

from boatyard_drivers.protocol import DriverError

PAGE = 4096
_HEADER = b"QEVM\0\0\0\3"
_START, _PART, _END, _CONFIGURATION, _COMMAND, _FOOTER = 1, 2, 3, 7, 8, 0x7E
_ZERO, _SIZES, _DATA, _END_OF_SECTION, _SAME_BLOCK = 0x02, 0x04, 0x08, 0x10, 0x20
_WORD = struct.Struct(">Q")
_RECORD = _WORD.size + PAGE
_CHUNK = 2 << 20
_FLUSH_EVERY = 32 << 20


class _Unfamiliar(Exception):
    pass


class Splitter:
    def __init__(self, source: BinaryIO, ram: int, rest: BinaryIO, block: str) -> None:
        """`ram` is the descriptor of a file of zeros, as long as the RAM block named `block`."""
        self._source, self._ram, self._rest, self._block = source, ram, rest, block.encode()
        self._buffer, self._at = b"", 0
        self._in_block = False
        self._size, self._flushed = os.fstat(ram).st_size, 0

    def run(self) -> None:
        """Reads to the end. Only QEMU can say whether the stream was complete."""
        try:
            self._sections()
        except _Unfamiliar:
            self._rest.write(self._buffer[self._at :])
            while chunk := self._source.read(_CHUNK):
                self._rest.write(chunk)

    def _sections(self) -> None:
        _expect(self._keep(len(_HEADER)) == _HEADER)
        section = None
        while True:
            kind = self._number(1)
            if kind == _CONFIGURATION:
                self._keep(self._number(4))
            elif kind == _COMMAND:
                self._keep(2)
                self._keep(self._number(2))
            else:
                if kind == _START:
                    section = self._keep(4)
                    _expect(self._name() == b"ram")
                    self._keep(4)
                    _expect(self._number(4) == 4)  # The section's version.
                else:
                    _expect(kind in (_PART, _END) and self._keep(4) == section)
                self._records()
                _expect(self._number(1) == _FOOTER and self._keep(4) == section)

    def _records(self) -> None:
        while True:
            if self._in_block:
                self._divert_pages()
            address, flags = divmod(self._number(8), PAGE)
            if flags == _END_OF_SECTION:
                return
            if flags == _SIZES:
                unlisted = address * PAGE
                while unlisted > 0:
                    self._name()
                    unlisted -= self._number(8)
                continue
            _expect(flags & ~_SAME_BLOCK in (_ZERO, _DATA))
            # A page that names its block is kept, since the pages after it rely on that name.
            if not flags & _SAME_BLOCK:
                self._in_block = self._name() == self._block
            self._keep(PAGE if flags & _DATA else 1)

    def _divert_pages(self) -> None:
        """The hot loop: half a million records for 2 GiB."""
        unpack = _WORD.unpack_from
        while self._fill(_RECORD):
            view, at = memoryview(self._buffer), self._at
            last = len(view) - _RECORD
            pages: list[memoryview] = []
            end = 0
            while at <= last:
                (word,) = unpack(view, at)
                flags = word & (PAGE - 1)
                if flags == _DATA | _SAME_BLOCK:
                    if word - flags != end:
                        self._write(pages, end)
                        pages, end = [], word - flags
                    pages.append(view[at + 8 : at + _RECORD])
                    end += PAGE
                    at += _RECORD
                elif flags == _ZERO | _SAME_BLOCK and not view[at + 8]:
                    at += 9
                else:
                    break
            self._write(pages, end)
            self._at = at
            if at <= last:
                return

    def _write(self, pages: list[memoryview], end: int) -> None:
        if not pages:
            return
        if end > self._size:
            raise DriverError("QEMU sent a page that is outside the guest's memory.")
        data = memoryview(b"".join(pages))
        while data:  # A write is short when the disk fills; the next one raises.
            data = data[os.pwrite(self._ram, data, end - len(data)) :]
        if end - self._flushed >= _FLUSH_EVERY:
            # On dirty pages this drops nothing and starts the write-out, which shortens the final sync.
            os.posix_fadvise(self._ram, self._flushed, end - self._flushed, os.POSIX_FADV_DONTNEED)
            self._flushed = end

    def _fill(self, size: int) -> bool:
        while len(self._buffer) - self._at < size:
            if not (chunk := self._source.read(_CHUNK)):
                return False
            self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        return True

    def _keep(self, size: int) -> bytes:
        _expect(self._fill(size))
        data = self._buffer[self._at : self._at + size]
        self._at += size
        self._rest.write(data)
        return data

    def _number(self, size: int) -> int:
        return int.from_bytes(self._keep(size))

    def _name(self) -> bytes:
        return self._keep(self._number(1))


def _expect(familiar: bool) -> None:
    if not familiar:
        raise _Unfamiliar
