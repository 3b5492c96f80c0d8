"""A node image's disk as the stream that `receive_image` reads. Neither end needs qemu-img."""

import os
import struct
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from boatyard_drivers.protocol import DriverError

MEBIBYTE = 1 << 20
_LONGEST_RUN = 64
"""In mebibytes. The machine gives each run a time limit."""
_OFFSET, _COMPRESSED, _READS_AS_ZEROS = 0x00FFFFFFFFFFFE00, 1 << 62, 1
_GZIP = 31


def stream(qcow2: Path) -> Iterator[bytes]:
    packer = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=_GZIP)
    with qcow2.open("rb") as file:
        yield from map(packer.compress, _runs(file))
    yield packer.flush()


def _runs(file: BinaryIO) -> Iterator[bytes]:
    """Only the mebibytes that hold something."""
    cluster, stored = _clusters(file)
    used = sorted({address // MEBIBYTE for address in stored})
    for _, pairs in groupby(enumerate(used), lambda pair: (pair[1] - pair[0], pair[0] // _LONGEST_RUN)):
        run = [mebibyte for _, mebibyte in pairs]
        yield f"{run[0]} {len(run)}\n".encode()
        for address in range(run[0] * MEBIBYTE, (run[-1] + 1) * MEBIBYTE, cluster):
            yield _read(file, stored[address], cluster) if address in stored else bytes(cluster)
    yield b"end\n"


def _clusters(file: BinaryIO) -> tuple[int, dict[int, int]]:
    """The size of a cluster, and where in the file each one that the disk uses is."""
    magic, backing, bits, tables, directory = struct.unpack(">4s4xQ4xI12xIQ", _read(file, 0, 48))
    if magic != b"QFI\xfb" or backing or not 9 <= bits <= 20:
        raise _unreadable(file)
    cluster, stored = 1 << bits, {}
    per_table = cluster // 8
    for number, table in enumerate(_entries(file, directory, tables)):
        for index, entry in enumerate(_entries(file, table & _OFFSET, per_table) if table & _OFFSET else ()):
            if entry & _COMPRESSED:
                raise _unreadable(file)
            if entry & _OFFSET and not entry & _READS_AS_ZEROS:
                stored[(number * per_table + index) * cluster] = entry & _OFFSET
    return cluster, stored


def _entries(file: BinaryIO, offset: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f">{count}Q", _read(file, offset, 8 * count))


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    if offset + count > os.fstat(file.fileno()).st_size:
        raise _unreadable(file)
    return os.pread(file.fileno(), count, offset)


def _unreadable(file: BinaryIO) -> DriverError:
    return DriverError(f"{file.name} is damaged. Run `boatyard node-image prune --all` to build it again.")
