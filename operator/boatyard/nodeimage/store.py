"""The node images in the cache."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.nodeimage import builder, debian, payload, recipe, stock_roles, tools
from boatyard.sources import programs, receipts
from boatyard.sources.cache import Progress, cached
from boatyard_drivers.qemu.threads import in_thread

FILES = ("cmdline", "disk.qcow2", "image.json", "initrd", "kernel", "kubernetes.tar")
IMPORTED_MARK = "imported"


@dataclass(frozen=True)
class NodeImage:
    path: Path
    manifest: dict[str, Any]
    """image.json: the versions and names of what the image holds."""

    @classmethod
    def at(cls, path: Path) -> "NodeImage":
        with suppress(FileNotFoundError, ValueError):
            match manifest := json.loads((path / "image.json").read_bytes()):
                case {"kubernetesVersion": str()}:
                    return cls(path, manifest)
        raise BoatyardError(f"The node image {path} is damaged. Run `boatyard node-image prune`.")

    @property
    def digest(self) -> str:
        return self.path.name

    @property
    def version(self) -> str:
        return str(self.manifest["kubernetesVersion"])

    @property
    def current(self) -> bool:
        """Whether this version of Boatyard would build it from the same inputs."""
        return self.digest == recipe.image_digest(self.version)

    @property
    def imported(self) -> bool:
        return (self.path / IMPORTED_MARK).exists()

    @property
    def created(self) -> datetime:
        return datetime.fromtimestamp((self.path / "image.json").stat().st_mtime, UTC)

    @property
    def size(self) -> int:
        return sum((self.path / name).stat().st_size for name in FILES)


def images() -> list[NodeImage]:
    """Those that can be used, newest first."""
    found = []
    for path in paths.images().glob(recipe.ANY_DIGEST):
        if receipts.state(path) is receipts.State.WHOLE:
            with suppress(BoatyardError):
                found.append(NodeImage.at(path))
    return sorted(found, key=lambda image: image.created, reverse=True)


async def ensure(version: str, progress: Progress) -> NodeImage:
    """The image for a full Kubernetes version: cached, else built, else imported from another Boatyard."""
    entry = paths.images() / recipe.image_digest(version)
    try:
        return NodeImage.at(await cached(entry, lambda into: _build(into, version, progress), progress))
    except BoatyardError:
        for image in images():
            if image.imported and image.version == version:
                progress(f"Using imported node image {image.digest[:12]}, as this host could not build one")
                return image
        raise


async def _build(directory: Path, version: str, progress: Progress) -> None:
    tools.require()
    kubernetes = await programs.kubernetes(version, progress)
    coredns = await programs.coredns(progress)
    parts = await debian.parts(progress)
    progress("Assembling container images")
    await in_thread(payload.write, directory, version, kubernetes, coredns, parts)
    progress("Preparing Kubernetes' default roles")
    await stock_roles.write(directory / builder.STOCK_ROLES, kubernetes, await programs.etcd(progress))
    await builder.finish(directory, parts, progress)
