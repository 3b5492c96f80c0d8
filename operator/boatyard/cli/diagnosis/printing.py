"""Prints logs, once or as they grow."""

import asyncio
from collections.abc import Iterator, Sequence

from boatyard.bootstrap.together import together
from boatyard.cli import entering, output
from boatyard.cli.diagnosis import guest, sources
from boatyard.cli.diagnosis.reader import Reader
from boatyard.cli.options import Format
from boatyard.cli.progress import note
from boatyard.errors import EXPECTED, BoatyardError

POLL_SECONDS = 1
ANCHOR_LINES = 5


def heading(title: str) -> str:
    return f"==> {title} <=="


async def once(
    reader: Reader, wanted: Sequence[str], node: str | None, lines: int, form: Format | None
) -> None:
    """Fails, after printing the rest, if some cannot be had."""
    logs = await reader.read(wanted, node, lines)
    found = {name: log for name, log in logs.items() if isinstance(log, list)}
    if form:
        output.data(found, form)
    else:
        for name, log in found.items():
            for line in [heading(name), *log, ""] if wanted[1:] else log:
                print(line)
    if missing := list(_missing(logs)):
        raise BoatyardError("\n".join(missing))


async def follow(reader: Reader, wanted: Sequence[str], node: str | None, lines: int) -> None:
    """One log that is lost does not end the others."""
    lost: sources.Logs = {}

    def show(name: str, line: str) -> None:
        print(f"{name} | {line}" if wanted[1:] else line, flush=True)

    async def poll(name: str) -> None:
        log = await reader.outside(name, node)
        news = sources.last(lines, log)
        while True:
            for line in news:
                show(name, line)
            await asyncio.sleep(POLL_SECONDS)
            old, log = log, await reader.outside(name, node)
            news = added(old, log)

    async def attend(names: Sequence[str]) -> None:
        try:
            if names[0] in sources.IN_GUEST:
                await guest.follow(
                    await entering.one_node(reader.api, reader.target.name, node), names, lines, show
                )
            else:
                await poll(names[0])
        except BrokenPipeError:
            raise
        except EXPECTED as error:
            lost.update(dict.fromkeys(names, error))
            (message,) = _missing(dict.fromkeys(names, error))
            if len(lost) == len(wanted):
                raise BoatyardError(message) from error
            note(f"Warning: {message}")

    inside = [name for name in wanted if name in sources.IN_GUEST]
    groups = [inside, *([name] for name in wanted if name not in inside)]
    await together(*map(attend, filter(None, groups)))


def added(old: list[str], new: list[str]) -> list[str]:
    """A log may have lost its beginning meanwhile, and its last line may have been half written."""
    if new[: len(old)] == old:
        return new[len(old) :]
    for anchor in (old[-ANCHOR_LINES:], old[-ANCHOR_LINES:-1]):
        for end in range(len(new), len(anchor) - 1, -1):
            if anchor and new[end - len(anchor) : end] == anchor:
                return new[end:]
    return new


def _missing(logs: sources.Logs) -> Iterator[str]:
    causes = {name: str(log) for name, log in logs.items() if isinstance(log, Exception)}
    for cause in dict.fromkeys(causes.values()):
        yield f"No log of {', '.join(name for name in causes if causes[name] == cause)}. {cause}"
