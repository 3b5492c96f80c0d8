"""Finds out what is wrong."""

from typing import Annotated

from typer import Exit, Option

from boatyard import paths
from boatyard.cli import output
from boatyard.cli.commands.inside import Node
from boatyard.cli.diagnosis import findings, sources
from boatyard.cli.options import Format, NamedTarget, Output
from boatyard.errors import BoatyardError

LINES, LINES_IN_FILE = 60, 2000


async def logs(
    target: NamedTarget,
    node: Node = None,
    source: Annotated[
        list[str] | None,
        Option(
            "--source",
            "-s",
            metavar="NAME,...",
            help=f"Only these: {', '.join(sources.NAMES)}.",
            autocompletion=lambda: sources.NAMES,
        ),
    ] = None,
    lines: Annotated[
        int | None,
        Option(
            "--lines",
            "--length",
            min=0,
            max=10**6,
            metavar="N",
            help=f"Of each log: {LINES}, or {LINES_IN_FILE} in a file.",
        ),
    ] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing new lines.")] = False,
    problems: Annotated[
        bool, Option("--problems", help="Only the likely causes of trouble, with their cures.")
    ] = False,
    file: Annotated[
        str | None,
        Option("--file", metavar="FILE", help="Write everything there, without credentials, to share."),
    ] = None,
    form: Output = None,
) -> None:
    """Print a cluster's logs, or only what is wrong with it.

    Without --source these are the controller's log, the Cluster's Events, and a node's console, kubelet and
    control plane. Those that can be had are printed even if the cluster or Boatyard is down. --problems and
    --file cover every node, unless one is named.
    """
    given = {
        "--file": file is not None,
        "--follow": follow,
        "--problems": problems,
        "--source": source,
        "--output": form,
    }
    used = [option for option, value in given.items() if value]
    if used[1:] and used not in (
        ["--follow", "--source"],
        ["--problems", "--output"],
        ["--source", "--output"],
    ):
        raise BoatyardError(f"{' and '.join(used)} do not go together. Give one of them.")
    wanted, count = sources.chosen(source or []), LINES if lines is None else lines
    if not source and not target.standalone:
        wanted.remove("controller")

    from boatyard.cli.diagnosis import bundle, printing
    from boatyard.cli.diagnosis.problems import find
    from boatyard.cli.diagnosis.reader import reader_of

    async with reader_of(target) as reader:
        if file is not None:
            path = paths.expanded(file)
            await bundle.write(reader, path, node, LINES_IN_FILE if lines is None else lines)
            print(f"Wrote {path}. Keys, tokens and passwords are removed; names and addresses are not.")
        elif problems:
            _show(await find(reader, node), form)
        elif follow:
            await printing.follow(reader, wanted, node, count)
        else:
            await printing.once(reader, wanted, node, count, form)


async def doctor(form: Output = None) -> None:
    """Check that this host can run clusters, and say what to do if not.

    It checks virtualisation, permissions, packages, memory, disk, the proxy, routes that clash with a
    cluster's, and kubectl's version. It changes nothing. The exit code is 1 if a check fails.
    """
    from boatyard.cli.diagnosis import checkup

    found = await checkup.everything()
    _show(found, form)
    if any(each.level is findings.Level.FAILURE for each in found):
        raise Exit(1)


def _show(found: list[findings.Finding], form: Format | None) -> None:
    if form:
        output.data(findings.records(found), form)
    else:
        print("\n".join(findings.lines(found)) or "No problem was found.")
