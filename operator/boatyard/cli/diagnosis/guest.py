"""A node's logs, over SSH."""

import asyncio
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

from boatyard.cli import shell
from boatyard.cli.diagnosis import sources
from boatyard.errors import BoatyardError

ANSWER_SECONDS = 90
_RUNTIME_PREFIX = re.compile(r"^(\S{19})\S* std(?:out|err) [FP] ")


async def read(route: shell.Route, names: Sequence[str], lines: int) -> sources.Logs:
    (node,) = route.nodes
    command = _call("show", lines, names)
    with shell.ssh(route, node, command, ["-T"], stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:
        try:
            printed, complaint = await asyncio.wait_for(
                asyncio.to_thread(process.communicate), ANSWER_SECONDS
            )
        except TimeoutError:
            raise _silent(node, f"no answer in {ANSWER_SECONDS} s") from None
    if process.returncode:
        raise _silent(node, complaint.decode(errors="replace"))
    logs: sources.Logs = {}
    for section in f"\n{printed.decode(errors='replace')}".split("\n\x1e")[1:]:
        name, *found = map(_tidy, section.rstrip("\n").split("\n"))
        if name in sources.CONTAINERS:  # each run has a file, in no order
            found = sources.last(lines, sorted(found, key=lambda line: line.partition(" ")[0]))
        logs[name] = found
    return logs


async def follow(
    route: shell.Route, names: Sequence[str], lines: int, show: Callable[[str, str], None]
) -> None:
    (node,) = route.nodes
    with shell.ssh(route, node, _call("follow", lines, names), ["-T"], stdin=PIPE, stdout=PIPE) as process:
        assert process.stdout
        while printed := await asyncio.to_thread(process.stdout.readline):
            name, _, line = printed.decode(errors="replace").rstrip("\n").partition(" ")
            show(sources.plain(name), _tidy(line))
    raise BoatyardError(f"The connection to the node {node} has ended.")


def _call(function: str, lines: int, names: Sequence[str]) -> str:
    script = Path(__file__).with_name("guest.sh").read_text()
    return shlex.join(["bash", "-c", f'{script}\n"$@"', "logs", function, str(lines), *names])


def _tidy(line: str) -> str:
    return _RUNTIME_PREFIX.sub(r"\1+00:00 ", sources.plain(line))


def _silent(node: str, cause: str) -> BoatyardError:
    cause = " ".join(sources.plain(cause).split()).rstrip(".")
    return BoatyardError(f"The node {node} does not answer over SSH ({cause}). Its console may say why.")
