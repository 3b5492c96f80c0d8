"""Unpacks a tar stream from a node, which may send anything."""

import os
import shutil
import tarfile
from pathlib import Path, PurePosixPath
from typing import IO

from boatyard.errors import BoatyardError


def unpack(stream: IO[bytes], destination: Path) -> None:
    """Its one file or directory becomes the destination, and nothing is written anywhere else.

    tarfile's own filter would refuse every absolute link. Devices and pipes are left out.
    """
    top = destination.resolve()
    with tarfile.open(fileobj=stream, mode="r|", bufsize=2**18) as tar:
        for member in tar:
            below = PurePosixPath(member.name).parts[1:]
            path = top.joinpath(*below)
            inside = (
                ".." not in path.parts and path.is_relative_to(top) and path.parent.resolve() == path.parent
            )
            # A link in the destination's own place would lead the next copy to wherever the node likes.
            if not inside or (member.issym() and not below):
                raise BoatyardError(f"The node sent {member.name!r}, which would lead out of {destination}.")
            if path.is_symlink():
                path.unlink()
            path.parent.mkdir(parents=True, exist_ok=True)
            _write(tar, member, path)


def _write(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    if member.isdir():
        path.mkdir(member.mode & 0o777 | 0o700, exist_ok=True)
    elif member.issym():
        path.unlink(missing_ok=True)
        path.symlink_to(member.linkname)
    elif member.isfile() and (content := tar.extractfile(member)):
        mode = member.mode & 0o777 | 0o600
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            shutil.copyfileobj(content, file)
