"""Files of the host, in a cluster's nodes."""

import posixpath
from typing import Annotated

from typer import Argument, Option

from boatyard.cli import output, values
from boatyard.cli.options import Output, Patience, Target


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
    entry = values.mount(pair, local=target.standalone)
    async with management.connect(target) as api:
        done = await mounting.add(
            api, target.name, entry | ({"readOnly": True} if read_only else {}), patience
        )
    directory, access = entry["hostPath"], "read-only " * read_only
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
