"""Calls the functions of the guest's images.sh."""

import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from boatyard.bootstrap.files import guest_file
from boatyard.cli import shell
from boatyard.errors import BoatyardError

CONTROL_PLANE = "control-plane"
SSH_OPTIONS = ("-T", "-c", "aes128-gcm@openssh.com")
"""An emulated guest deciphers this a quarter faster than ssh's first choice."""


class Call(NamedTuple):
    input: IO[bytes]
    output: IO[bytes]

    def paragraph(self) -> str:
        """What it prints up to an empty line."""
        lines = []
        while (line := self.output.readline()) != b"\n":
            if not line:
                raise BrokenPipeError
            lines.append(line)
        return b"".join(lines).decode()


def line(*words: str, more: str = "") -> str:
    return f"set -euo pipefail\n{guest_file('images.sh')}\n{more}\n{shlex.join(words)}"


@contextmanager
def call(route: shell.Route, node: str, failure: str, *words: str) -> Iterator[Call]:
    """`failure` starts the sentence that the node's last words end."""
    with tempfile.TemporaryFile() as said:
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": said}
        with shell.ssh(route, node, line(*words), SSH_OPTIONS, **streams) as process:
            assert process.stdin
            assert process.stdout
            # If it stops reading, its exit code and its words say why.
            with suppress(BrokenPipeError), process.stdin:
                yield Call(process.stdin, process.stdout)
        if process.returncode:
            said.seek(0)
            lines = said.read().decode(errors="replace").strip().splitlines()
            raise BoatyardError(
                f"{failure} on {node}: {lines[-1] if lines else f'code {process.returncode}'}"
            )


def output(route: shell.Route, node: str, failure: str, *words: str) -> list[str]:
    with call(route, node, failure, *words) as called:
        return called.output.read().decode().splitlines()
