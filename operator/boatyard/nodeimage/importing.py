"""Adds an exported node image to the cache. Nothing is kept until all of it has been checked."""

import gzip
import hashlib
import shutil
import struct
import tarfile
import zlib
from functools import partial
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.nodeimage import contents, store
from boatyard.nodeimage.contents import Contents
from boatyard.sources.cache import Progress, cached, workspace
from boatyard_drivers.qemu.threads import in_thread

MAX_LISTING_SIZE = 1 << 16
QCOW2_HEADER = struct.Struct(">4sIQ56xQ")
QCOW2_EXTERNAL_DATA = 1 << 2


class Refused(Exception):
    """Why an archive is not accepted."""


async def import_(file: Path, progress: Progress) -> store.NodeImage:
    """What the cache already has stays as it is."""
    if not file.is_file():
        raise BoatyardError(f"{file} is not a file. Name one that `boatyard node-image export` wrote.")
    async with workspace(paths.images() / "import", progress) as unpacked:
        progress(f"Checking {file}")
        try:
            listing = await _unpack(file, unpacked)
        except Refused as reason:
            raise BoatyardError(f"Cannot import {file}: {reason}. Export and copy it again.") from None
        for directory in listing.directories():
            await cached(paths.cache() / directory, partial(_move, unpacked / directory), progress)
    return store.NodeImage.at(paths.images() / listing.digest)


async def _unpack(file: Path, into: Path) -> Contents:
    try:
        with tarfile.open(file) as archive:
            listing = _listing(archive)
            for name in listing.members():
                await in_thread(_unpack_next, archive, name, listing.sha256.get(name), into)
            if archive.next():
                raise Refused("it holds more than a node image")
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise Refused("it is damaged, or not an exported node image") from None
    image = into / paths.images().name / listing.digest
    _check_manifest(image, listing.kubernetes)
    _check_disk(image / "disk.qcow2")
    (image / store.IMPORTED_MARK).touch()
    return listing


def _next(archive: tarfile.TarFile, name: str, max_size: int) -> IO[bytes]:
    """Names come from us and never from the archive, so no member can choose where it lands."""
    member = archive.next()
    if not (member and member.name == name and member.isfile() and (content := archive.extractfile(member))):
        raise Refused(f"the file {name} is not where an exported node image has it")
    if member.size > max_size:
        raise Refused(f"there is no room for the {member.size:,} bytes of {name}")
    return content


def _listing(archive: tarfile.TarFile) -> Contents:
    try:
        return Contents.model_validate_json(_next(archive, contents.NAME, MAX_LISTING_SIZE).read())
    except ValidationError as error:
        if any(each["loc"] == ("format",) for each in error.errors()):
            raise BoatyardError(f"A newer Boatyard exported {archive.name!s}. Upgrade this one.") from None
        raise Refused("its list of contents is damaged") from None


def _unpack_next(archive: tarfile.TarFile, name: str, sha256: str | None, into: Path) -> None:
    content, path = _next(archive, name, shutil.disk_usage(into).free), into / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600 if path.name in store.FILES else 0o700)
    checksum = hashlib.sha256()
    with path.open("wb") as file:
        while chunk := content.read(1 << 20):
            checksum.update(chunk)
            file.write(chunk)
    if checksum.hexdigest() != sha256:
        raise Refused(f"{name} does not match its checksum")


def _check_manifest(image: Path, version: str) -> None:
    try:
        matches = store.NodeImage.at(image).version == version
    except BoatyardError:
        matches = False
    if not matches:
        raise Refused(f"its image.json does not describe Kubernetes {version}")


def _check_disk(disk: Path) -> None:
    """A qcow2 file can name another file as part of itself, which would show a guest any file of the host."""
    with disk.open("rb") as file:
        header = file.read(QCOW2_HEADER.size).ljust(QCOW2_HEADER.size, b"\0")
    magic, version, backing_file, features = QCOW2_HEADER.unpack(header)
    if (magic, version) != (b"QFI\xfb", 3) or backing_file or features & QCOW2_EXTERNAL_DATA:
        raise Refused("its disk is not a self-contained qcow2 file")


async def _move(source: Path, directory: Path) -> None:
    for path in source.iterdir():
        await in_thread(shutil.move, path, directory)
