"""Shows how far a transfer has got, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator

from boatyard.cli.progress import note

LINE_SECONDS = 10


def metered(chunks: Iterable[bytes], label: str, total: int | None = None) -> Iterator[bytes]:
    """A bar on a terminal. Elsewhere, a line now and then."""
    return (_bar if sys.stderr.isatty() else _lines)(chunks, label, total)


def amount(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"


def _lines(chunks: Iterable[bytes], label: str, total: int | None) -> Iterator[bytes]:
    note(label if total is None else f"{label} ({amount(total)})")
    done, due = 0, time.monotonic() + LINE_SECONDS
    for chunk in chunks:
        yield chunk
        done += len(chunk)
        if time.monotonic() > due:
            due += LINE_SECONDS
            note(f"  {amount(done)} so far")


def _bar(chunks: Iterable[bytes], label: str, total: int | None) -> Iterator[bytes]:
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.DownloadColumn(binary_units=True),
        rich.TransferSpeedColumn(),
        rich.TimeRemainingColumn(),
    )
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task(label, total=total)
        for chunk in chunks:
            yield chunk
            bar.advance(task, len(chunk))
