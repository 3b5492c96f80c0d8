"""Container images in a cluster."""

import sys
from typing import Annotated

from typer import Argument, Option

from boatyard import paths
from boatyard.cli import output
from boatyard.cli.options import Output, Patience, Target
from boatyard.errors import BoatyardError
from boatyard.images import references

Sources = Annotated[
    list[str],
    Argument(
        metavar="IMAGE...",
        help="A Docker or OCI archive, - for standard input, or a name that docker or podman has.",
    ),
]
Tag = Annotated[
    str | None, Option("--tag", "-t", metavar="NAME", help="A name in place of those that the archive gives.")
]
Names = Annotated[list[str], Argument(metavar="NAME...", help="Such as app:1.")]


def load(sources: Sources, target: Target, patience: Patience, tag: Tag = None) -> None:
    """Load images into every node, and any that is added later.

    An archive may be compressed with gzip, zstd, xz or bzip2. Only layers that the cluster lacks are sent. A
    pod that uses the tag `latest` needs `imagePullPolicy: IfNotPresent`.
    """
    from boatyard.cli.images.sources import opened

    with opened(sources, tag) as images:
        from boatyard.cli import management
        from boatyard.cli.images import loading

        changed = loading.send(management.run(target, loading.route_to, target.name), images)
    management.run(target, loading.spread, target.name, patience)
    for name in dict.fromkeys(name for image in images for name in image.names):
        print(f"{name} is loaded." if name in changed else f"{name} was already there.")


def build(
    directory: Annotated[str, Argument(metavar="DIRECTORY", help="The build's context.")],
    target: Target,
    patience: Patience,
    tags: Annotated[
        list[str] | None, Option("--tag", "-t", metavar="NAME", help="The image's name. Repeatable.")
    ] = None,
    file: Annotated[
        str | None, Option("--file", "-f", metavar="FILE", help="If it is not DIRECTORY/Dockerfile.")
    ] = None,
    build_arg: Annotated[
        list[str] | None,
        Option(metavar="NAME[=VALUE]", help="For an ARG; from the environment if no value. Repeatable."),
    ] = None,
    stage: Annotated[str | None, Option("--target", metavar="STAGE", help="The stage to stop at.")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Run every step again.")] = False,
) -> None:
    """Build a Dockerfile inside the cluster, and load the image.

    It needs no engine on this computer. FROM finds loaded and built images without a network.
    """
    from boatyard.cli.images import building

    options = ["--no-cache"] * no_cache + [f"--target={stage}"] * bool(stage)
    wanted = building.plan(directory, file, tags or [], build_arg or [], options)

    from boatyard.cli import management
    from boatyard.cli.images import loading

    building.run(management.run(target, loading.route_to, target.name), wanted)
    management.run(target, loading.spread, target.name, patience)
    for name in wanted.names:
        print(f"{name} is built and loaded.")


def ls(
    target: Target,
    node: Annotated[str | None, Option("--node", metavar="NAME", help="Only this node's.")] = None,
    form: Output = None,
) -> None:
    """List the images that were loaded, built or pulled."""
    from boatyard.cli import management
    from boatyard.cli.images import loading, stock

    rows = stock.listed(management.run(target, loading.route_to, target.name, node))
    if not form:
        rows = [row | {"digest": row["digest"][7:19], "nodes": ",".join(row["nodes"])} for row in rows]
    output.records(rows, form, empty="There are no images but the cluster's own.")


def rm(names: Names, target: Target) -> None:
    """Remove images from every node. Running pods carry on."""
    names = list(dict.fromkeys(map(references.changeable, names)))

    from boatyard.cli import management
    from boatyard.cli.images import loading, stock

    route = management.run(target, loading.route_to, target.name)
    try:
        removed = stock.remove(route, names)
    finally:  # for a worker that did not answer
        management.run(target, loading.spread, target.name, Patience(wait=False))
    for name in removed:
        print(f"{name} is removed.")
    if absent := [name for name in names if name not in removed]:
        raise BoatyardError(f"No node has {', '.join(absent)}. `boatyard image ls` shows what they have.")


def save(
    name: Annotated[str, Argument(metavar="NAME", help="Such as app:1.")],
    file: Annotated[str, Argument(metavar="FILE", help="Or - for standard output.")],
    target: Target,
    node: Annotated[
        str | None, Option("--node", metavar="NAME", help="For an image that only a worker has pulled.")
    ] = None,
) -> None:
    """Write an image to an archive, which docker and podman can load too."""
    name = references.full(name)
    if file == "-" and sys.stdout.isatty():
        raise BoatyardError("An archive is not for a terminal. Name a file, or redirect the output.")

    from boatyard.cli import entering, management
    from boatyard.cli.images import stock

    path = None if file == "-" else paths.expanded(file)
    stock.save(management.run(target, entering.one_node, target.name, node), name, path)
    if path:
        print(f"{name} is saved in {file}.")
