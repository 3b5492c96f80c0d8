"""`boatyard node-image`: the images that machines boot."""

from typing import Annotated

from typer import Argument, Option, Typer

from boatyard import paths
from boatyard.cli import output
from boatyard.cli.options import KubernetesVersion, Output, command
from boatyard.cli.progress import note, steps

app = Typer(no_args_is_help=True, help="List, build, export, import and prune the images that machines boot.")

File = Annotated[str, Argument(metavar="FILE", help="A gzipped tar archive.")]


@app.command("list")
@command
def list_(form: Output = None) -> None:
    """Show the node images in the cache."""
    from boatyard.nodeimage import store

    images = store.images()
    if form:
        described = [
            {
                **image.manifest,
                "digest": image.digest,
                "path": str(image.path),
                "bytes": image.size,
                "created": image.created.isoformat(timespec="seconds"),
                "current": image.current,
                "imported": image.imported,
            }
            for image in images
        ]
        output.data(described, form)
    elif images:
        rows = [
            [
                image.digest[:12],
                image.version,
                f"{image.size / 2**30:.1f}Gi",
                "imported" if image.imported else "built",
                "yes" if image.current else "no",
                f"{image.created:%Y-%m-%d}",
            ]
            for image in images
        ]
        output.table(["DIGEST", "KUBERNETES", "SIZE", "ORIGIN", "CURRENT", "CREATED"], rows)
    else:
        note("There is no node image yet. `boatyard node-image build` makes one.")


@app.command()
@command
async def build(kubernetes_version: KubernetesVersion = None) -> None:
    """Build a node image, unless the cache has it."""
    from boatyard.nodeimage import store
    from boatyard.sources import versions

    with steps() as progress:
        image = await store.ensure(await versions.resolve(kubernetes_version), progress)
    print(f"The node image for Kubernetes {image.version} is in {image.path}")


@app.command()
@command
async def export(file: File, kubernetes_version: KubernetesVersion = None) -> None:
    """Write a node image, and the programs that its host needs, to a file."""
    from boatyard.nodeimage import exporting
    from boatyard.sources import versions

    with steps() as progress:
        version = await versions.resolve(kubernetes_version)
        image = await exporting.export(version, paths.expanded(file), progress)
    print(f"Exported node image {image.digest[:12]} (Kubernetes {image.version}) to {file}")


@app.command("import")
@command
async def import_(file: File) -> None:
    """Add an exported node image to the cache. It holds programs that this host will run."""
    from boatyard.nodeimage import importing

    with steps() as progress:
        image = await importing.import_(paths.expanded(file), progress)
    print(f"Imported node image {image.digest[:12]} (Kubernetes {image.version})")


@app.command()
@command
def prune(
    everything: Annotated[bool, Option("--all", help="Remove the current and imported ones too.")] = False,
) -> None:
    """Remove outdated node images, and what interrupted builds left. No cluster is harmed."""
    from boatyard.nodeimage import prune as pruning

    removed = pruning.prune(everything=everything)
    for image in removed:
        print(f"Removed node image {image.digest[:12]} (Kubernetes {image.version})")
    if not removed:
        note("There is no node image to remove.")
