"""Opens what a user gives as an image: an archive, standard input, or a name that a local engine knows."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

from boatyard import paths
from boatyard.cli.images.meter import metered
from boatyard.errors import BoatyardError
from boatyard.images import archive, references
from boatyard.images.archive import CURE, Image
from boatyard.images.parcel import CHUNK

ENGINES = ("docker", "podman")
_LIKE_A_FILE = re.compile(r"^[./~]|^[^:]*\.(tar|tgz|tzst|txz|gz|zst|xz|bz2|oci)$")
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\x00": lzma.open}


@contextmanager
def opened(sources: Sequence[str], tag: str | None) -> Iterator[list[Image]]:
    """Every image has a name. `tag` replaces the names of the only one."""
    name = None if tag is None else references.changeable(tag)
    with ExitStack() as files:
        images = [image for source in sources for image in _images(source, files)]
        if name and len({image.config.digest for image in images}) > 1:
            raise BoatyardError("--tag names one image, and there are several. Load them one at a time.")
        images = [replace(images[0], names=(name,))] if name else images
        if not (named := [image for image in images if image.names]):
            raise BoatyardError("The image has no name. Give it one with --tag NAME.")
        if {image.config.digest for image in images} != {image.config.digest for image in named}:
            raise BoatyardError("One of the images has no name. Load it by itself, with --tag NAME.")
        for image in named:
            for each in image.names:
                references.changeable(each)
        yield named


def _images(source: str, files: ExitStack) -> list[Image]:
    path = paths.expanded(source)
    if source == "-":
        if sys.stdin.isatty():
            raise BoatyardError("Pipe an archive in, as in `docker save IMAGE | boatyard image load -`.")
        return _read(sys.stdin.buffer, "Standard input", files)
    # An image is often named after the directory that it is built from.
    if path.exists() and not path.is_dir():
        return _read(files.enter_context(path.open("rb")), source, files)
    name = references.parse(source)
    if _LIKE_A_FILE.search(source) or not (name or references.is_id(source)):
        raise BoatyardError(f'There is no file "{source}", and it names no image. {CURE}')
    # podman calls what it builds localhost/NAME, which is not what a pod that asks for NAME looks up.
    images = archive.read(_from_engine(source, files), source)
    return [replace(image, names=(name,)) for image in images] if name else images


def _from_engine(name: str, files: ExitStack) -> IO[bytes]:
    complaints = []
    for engine in filter(shutil.which, ENGINES):
        with tempfile.TemporaryFile() as said:
            command = [engine, "image", "save", name]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=said) as process:
                saved = _spooled(process.stdout, f"Reading {name} from {engine}", files)
            if process.returncode == 0:
                return saved
            said.seek(0)
            complaints.append(f"{engine}: {said.read().decode(errors='replace').strip()[-300:]}")
    raise BoatyardError(
        f'There is no file "{name}", and no local engine gives an image of that name. '
        + (
            "Build or pull it first.\n" + "\n".join(complaints)
            if complaints
            else f"None is installed. {CURE}"
        )
    )


def _read(file: IO[bytes], label: str, files: ExitStack) -> list[Image]:
    """Compression is told by content, and undone here, where that is quicker than in a guest."""
    if not file.seekable():
        file = _spooled(file, f"Reading {label}", files)
    magic = file.read(6)
    file.seek(0)
    decompress = next((each for start, each in _DECOMPRESSORS.items() if magic.startswith(start)), None)
    if decompress := _zstd if magic.startswith(_ZSTD) else decompress:
        try:
            with decompress(file) as stream:
                file = _spooled(stream, f"Decompressing {label}", files)
        except (EOFError, lzma.LZMAError, zlib.error, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # without one, it is gzip's or bzip2's complaint
                raise
            raise archive.damaged(label) from None
    return archive.read(file, label)


@contextmanager
def _zstd(file: IO[bytes]) -> Iterator[IO[bytes] | None]:
    if not shutil.which("zstd"):
        raise BoatyardError("The archive is compressed with zstd. Install that program, and try again.")
    os.lseek(file.fileno(), 0, os.SEEK_SET)  # the file's own seek may only have moved within its buffer
    with subprocess.Popen(["zstd", "-dcqq"], stdin=file, stdout=subprocess.PIPE) as zstd:
        yield zstd.stdout
    if zstd.returncode:
        raise EOFError


def _spooled(stream: Any, label: str, files: ExitStack) -> IO[bytes]:
    """An archive may say only at its end what it holds. The copy avoids /tmp, which may be in memory."""
    paths.cache().mkdir(parents=True, exist_ok=True)
    copy = files.enter_context(tempfile.TemporaryFile(dir=paths.cache()))  # noqa: SIM115
    copy.writelines(metered(iter(lambda: stream.read(CHUNK), b""), label))
    copy.seek(0)
    return copy
