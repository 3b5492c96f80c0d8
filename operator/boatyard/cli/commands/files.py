"""Files of the host, in a cluster's nodes."""

import os
import posixpath
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boatyard import paths
from boatyard.cli import output
from boatyard.cli.options import Output, Patience, Target
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError


async def mount(
    target: Target,
    patience: Patience,
    pair: Annotated[
        str | None, Argument(metavar="HOST:GUEST", help="As in ~/src:/src. Without it, mounts are listed.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Nothing in the cluster can write to it.")] = False,
    form: Output = None,
) -> None:
    """Mount a directory of the host on every node.

    It returns, and the mount stays until `boatyard unmount`. Pods use GUEST as a hostPath volume.
    """
    from boatyard.cli import management, mounting

    if pair is None:
        async with management.connect(target) as api:
            listed = [
                {**each, "readOnly": bool(each.get("readOnly"))}
                for each in await mounting.of(api, target.name)
            ]
        output.records(listed, form, empty=f'Cluster "{target.name}" has no mounts.')
        return
    host, _, guest = pair.rpartition(":")
    if not host or not guest.startswith("/"):
        cure = "Use --read-only." if guest == "ro" else "Write HOST:GUEST, as in ~/src:/src."
        raise BoatyardError(f'"{pair}" does not end in the full path of a directory on the nodes. {cure}')
    directory = paths.expanded(host).absolute()
    # With another management API, the Host need not be this computer.
    if target.standalone:
        if not directory.is_dir():
            raise BoatyardError(f'There is no directory "{directory}". To copy a file, use `boatyard cp`.')
        directory = directory.resolve()
    entry = {"hostPath": os.path.normpath(directory), "guestPath": posixpath.normpath(guest)}
    async with management.connect(target) as api:
        done = await mounting.add(
            api, target.name, entry | ({"readOnly": True} if read_only else {}), patience
        )
    if Path.home().resolve().is_relative_to(directory):
        note("Warning: this gives the cluster all of your home, with your SSH keys and kubeconfig.")
    access = "read-only " * read_only
    print(f"{directory} {'is' if done else 'will be'} mounted {access}at {entry['guestPath']} on every node.")


async def unmount(
    guest: Annotated[str, Argument(metavar="GUEST", help="The mount's directory on the nodes.")],
    target: Target,
    patience: Patience,
) -> None:
    """Remove a mount. The host's files stay."""
    from boatyard.cli import management, mounting

    guest = posixpath.normpath(guest.rpartition(":")[2])
    async with management.connect(target) as api:
        await mounting.remove(api, target.name, guest, patience)
    print(f"{guest} is no longer a mount.")


def cp(
    source: Annotated[str, Argument(metavar="SOURCE", help="PATH on the host, or NODE:PATH.")],
    destination: Annotated[
        str, Argument(metavar="DESTINATION", help="NODE:PATH, or PATH on the other side.")
    ],
    target: Target,
) -> None:
    """Copy a file or a directory to, from or between nodes.

    With no NODE at all, it goes from the host to the control plane. An empty NODE, or the cluster's name, is
    the control plane too. Missing directories are made.
    """
    from boatyard.cli import copying

    copying.copy(target, source, destination)
