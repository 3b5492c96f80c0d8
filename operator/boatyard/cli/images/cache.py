"""Images that this user keeps for their clusters."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from boatyard import paths
from boatyard.cli.images.meter import metered
from boatyard.cli.images.stock import write_whole
from boatyard.errors import BoatyardError
from boatyard.images import archive
from boatyard.images.archive import Image
from boatyard.images.parcel import docker_archive
from boatyard.standalone import layout
from boatyard_drivers.files import make_private


def add(images: Sequence[Image]) -> None:
    layout.check_format()
    make_private(paths.image_cache())
    for image in images:
        for name in image.names:
            write_whole(_file(name), metered(docker_archive(name, image), f"Caching {name}", image.size))


def delete(names: Sequence[str]) -> None:
    if absent := [name for name in names if not _file(name).exists()]:
        raise BoatyardError(f"The cache has no {absent[0]}. `boatyard cache list` shows what it has.")
    for name in names:
        _file(name).unlink(missing_ok=True)


@contextmanager
def opened() -> Iterator[list[Image]]:
    with ExitStack() as files:
        images = [
            image
            for file in paths.image_cache().glob("*.tar")
            for image in archive.read(files.enter_context(file.open("rb")), str(file))
        ]
        yield sorted(images, key=lambda image: image.names)


def _file(name: str) -> Path:
    return paths.image_cache() / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.tar"
