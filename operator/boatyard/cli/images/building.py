"""Sends a Dockerfile and its context to the control plane, which builds it."""

import io
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from boatyard import paths
from boatyard.bootstrap.files import guest_file
from boatyard.cli import shell
from boatyard.cli.images import calls
from boatyard.cli.images.meter import metered
from boatyard.errors import BoatyardError
from boatyard.images import context, dockerfile, references
from boatyard.images.parcel import CHUNK, framed


@dataclass(frozen=True)
class Build:
    directory: Path
    dockerfile: Path
    names: Sequence[str]
    arguments: dict[str, str]
    options: Sequence[str]
    """More of buildah's."""


def plan(
    directory: str, file: str | None, tags: Sequence[str], arguments: Sequence[str], options: Sequence[str]
) -> Build:
    root = paths.expanded(directory)
    if not root.is_dir():
        raise BoatyardError(f'There is no directory "{directory}". Give the one that has the Dockerfile.')
    # Docker looks for -f from here, and minikube from the context.
    usual = [root / "Dockerfile", root / "Containerfile"]
    candidates = [paths.expanded(file), root / file] if file else usual
    if (found := next((each for each in candidates if each.is_file()), None)) is None:
        raise BoatyardError(f'There is no file "{candidates[0]}". Name the Dockerfile with -f.')
    if not tags:
        raise BoatyardError("The image needs a name. Give it one with -t, as in -t app:1.")
    values = {}
    for name, has_value, value in (argument.partition("=") for argument in arguments):
        if has_value or name in os.environ:
            values[name] = value if has_value else os.environ[name]
    return Build(root, found, list(dict.fromkeys(map(references.changeable, tags))), values, options)


def run(route: shell.Route, build: Build) -> None:
    """The build's output goes to standard error."""
    members = _context(build)
    command = calls.line("build", *build.names, more=guest_file("build.sh"))
    streams = {"stdin": subprocess.PIPE, "stdout": sys.stderr}
    with shell.ssh(route, calls.CONTROL_PLANE, command, calls.SSH_OPTIONS, **streams) as process:
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            size = sum(member.size for member in members)
            process.stdin.writelines(metered(_tar(build, members), "Sending the context", size))
    if process.returncode:
        raise BoatyardError("The build failed. The lines above say why.")


def _context(build: Build) -> list[tarfile.TarInfo]:
    members = []
    with tarfile.open(fileobj=io.BytesIO(), mode="w") as describer:
        for path in context.files(build.directory, build.dockerfile):
            member = describer.gettarinfo(build.directory / path, f"context/{path}")
            if member and not member.isdev():  # a socket has none
                member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
                members.append(member)
    return members


def _tar(build: Build, members: Sequence[tarfile.TarInfo]) -> Iterator[bytes]:
    for member in members:
        path = build.directory / member.name.removeprefix("context/")
        yield from framed(member, _content(path, member.size) if member.isreg() else ())
    text = build.dockerfile.read_bytes()
    bases = dockerfile.bases(text.decode("utf-8-sig", errors="replace"), build.arguments)
    # Here and not on ssh's command line, as an argument may be a secret.
    options = [*build.options, *(f"--build-arg={name}={value}" for name, value in build.arguments.items())]
    last = {
        "Dockerfile": text,
        "wanted": "".join(f"{name}\n" for name in bases).encode(),
        "options": b"".join(os.fsencode(option) + b"\0" for option in options),
    }
    for name, content in last.items():
        member = tarfile.TarInfo(name)
        member.size = len(content)
        yield from framed(member, [content])
    yield bytes(2 * tarfile.BLOCKSIZE)


def _content(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        while size:
            if not (chunk := file.read(min(CHUNK, size))):
                raise BoatyardError(f"{path} changed while it was being sent. Try again.")
            size -= len(chunk)
            yield chunk
