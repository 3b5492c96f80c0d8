"""Copies files to and from nodes, over SSH, by the rules of `cp -r`."""

import os
import posixpath
import re
import shlex
import stat
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from boatyard.cli import entering, management, shell, unpacking
from boatyard.cli.options import Target
from boatyard.errors import BoatyardError

_ON_NODE = re.compile(r"([a-z0-9-]*):(.*)", re.DOTALL)
_PLACE = 'to=$1; [[ $to != */ && ! -d $to ]] || to=$to/$2; mkdir -p -- "$(dirname -- "$to")"'
_RECEIVE_FILE = f'{_PLACE}; [[ -e $to ]] || install -m "$3" -- /dev/null "$to"; cat >"$to"'
_RECEIVE_DIRECTORY = (
    f'{_PLACE}; mkdir -p -- "$to"; cd -- "$to"; tar --extract --no-same-owner --no-overwrite-dir'
)
_SEND = """from=$(realpath --canonicalize-existing -- "$1"); cd -- "${from%/*}/"
tar --create --hard-dereference -- "./${from##*/}" || (($? == 1))"""
"""tar's 1 means only that a file, such as a log, grew while it was read."""


def copy(target: Target, source: str, destination: str) -> None:
    def route(node: str) -> shell.Route:
        return management.run(
            target, entering.one_node, target.name, None if node in ("", target.name) else node
        )

    origin, goal = _ON_NODE.fullmatch(source), _ON_NODE.fullmatch(destination)
    if not source or not destination or any(each and not each[2] for each in (origin, goal)):
        raise BoatyardError("A path is missing. Write, for instance, `boatyard cp app.conf /etc/app.conf`.")
    if origin and goal:
        receiver = route(goal[1])
        with tempfile.TemporaryDirectory(prefix="boatyard-cp-") as directory:
            fetch(route(origin[1]), origin[2], f"{directory}/copy")
            send(Path(directory, "copy"), _name(origin[2]), receiver, goal[2])
    elif origin:
        fetch(route(origin[1]), origin[2], _expanded(destination))
    else:
        path = Path(_expanded(source))
        if not path.is_file() and not path.is_dir():
            raise BoatyardError(
                f'There is no file or directory "{path}". For one on a node, write NODE:PATH.'
            )
        if not goal and not destination.startswith("/"):
            raise BoatyardError(f'"{destination}" is on the control plane, so give its full path.')
        send(path, _name(_expanded(source)), route(goal[1] if goal else ""), goal[2] if goal else destination)


def send(source: Path, name: str, route: shell.Route, destination: str) -> None:
    """It is called `name` if the destination is a directory."""
    if not source.is_dir():
        mode = f"{stat.S_IMODE(source.stat().st_mode):o}"
        with source.open("rb") as file, _running(route, _RECEIVE_FILE, destination, name, mode, stdin=file):
            return
    with _running(route, _RECEIVE_DIRECTORY, destination, name, stdin=subprocess.PIPE) as process:
        assert process.stdin
        # If the node stops reading, its exit code and its words say why.
        with suppress(BrokenPipeError), process.stdin, tarfile.open(fileobj=process.stdin, mode="w|") as tar:
            tar.add(source.resolve(), arcname=".")


def fetch(route: shell.Route, source: str, destination: str) -> None:
    into = destination.endswith(("/", os.sep)) or Path(destination).is_dir()
    with _running(route, _SEND, source, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        damage = None
        try:
            unpacking.unpack(process.stdout, Path(destination, _name(source)) if into else Path(destination))
        except tarfile.TarError as error:
            damage = error
        while process.stdout.read(2**16):
            pass
    if damage:  # Only if the node gave no better reason.
        raise BoatyardError(f"The copy of {source} is not whole: {damage}. Try again.")


@contextmanager
def _running(
    route: shell.Route, script: str, *arguments: str, **streams: Any
) -> Iterator[subprocess.Popen[bytes]]:
    (node,) = route.nodes
    command = f"set -e -- {shlex.join(arguments)}\n{script}"
    with tempfile.TemporaryFile() as said:
        with shell.ssh(route, node, command, ["-T"], stderr=said, **streams) as process:
            yield process
        if process.returncode:
            said.seek(0)
            cause = said.readline(1000).decode(errors="replace").strip() or f"exit code {process.returncode}"
            raise BoatyardError(f"The copy failed on {node}: {cause}")


def _name(path: str) -> str:
    """`.` puts a directory's contents straight into the destination."""
    name = posixpath.basename(path.replace(os.sep, "/").rstrip("/"))
    return "." if name in ("", "..") else name


def _expanded(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - the method raises for an unknown user
