"""Works with what is inside one cluster."""

import shlex
import sys
from typing import Annotated

from typer import Argument, Exit, Option

from boatyard.cli import output
from boatyard.cli.options import Format, KeepContext, NamedTarget, Output, Target

Node = Annotated[
    str | None, Option("--node", metavar="NAME", help="A node or its claim; the control plane if not given.")
]


async def kubeconfig(target: NamedTarget, form: Output = None) -> None:
    """Print a cluster's admin kubeconfig."""
    from boatyard.cli import handover, management

    async with management.connect(target) as api:
        output.data(await handover.admin_kubeconfig(api, target.name), form or Format.YAML)


async def update_context(target: NamedTarget, keep_context: KeepContext = False) -> None:
    """Add a cluster's context to your kubeconfig, or refresh it.

    For a cluster that was made from Git, or whose port or certificate has changed. It wakes nothing.
    """
    from boatyard.cli import handover, management

    async with management.connect(target) as api:
        print(await handover.give(api, target.name, keep_context=keep_context))


def kubectl(
    target: Target,
    arguments: Annotated[
        list[str] | None, Argument(metavar="ARGUMENT", help="For kubectl, after --.")
    ] = None,
) -> None:
    """Run a kubectl of the cluster's version against it.

    As in `boatyard kubectl -- get pods -A`. Your own kubeconfig plays no part.
    """
    from boatyard.cli import entering, management
    from boatyard.cli.kubectl import run

    program, config = management.run(target, entering.kubectl, target.name)
    raise Exit(run(program, config, arguments or []))


def ssh(
    target: Target,
    node: Node = None,
    words: Annotated[
        list[str] | None, Argument(metavar="COMMAND", help="A login shell if not given.")
    ] = None,
) -> None:
    """Run a shell or a command on a node, as root.

    One word is a shell line, as in `boatyard ssh 'ps ax | wc -l'`. Several words are a program and its exact
    arguments. The exit code is the command's.
    """
    from boatyard.cli import entering, management, shell

    line = words[0] if words and len(words) == 1 else shlex.join(words or [])
    route = management.run(target, entering.one_node, target.name, node)
    raise Exit(shell.interact(route, line, terminal=sys.stdin.isatty() and sys.stdout.isatty()))
