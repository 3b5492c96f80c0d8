"""The registry add-on's image: Debian's docker-registry, put together on the host."""

import tarfile
from pathlib import Path

from boatyard import paths
from boatyard.api.apps import REGISTRY_PORT
from boatyard.bootstrap import images, network
from boatyard.bootstrap.files import guest_file
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Guest, Progress
from boatyard.bootstrap.ssh import log_in
from boatyard.errors import EXPECTED, NeedsPerson
from boatyard.nodeimage import debian, payload, recipe, tools
from boatyard.nodeimage.archives import write_container_image, write_tar
from boatyard.sources.cache import cached
from boatyard_drivers.qemu.threads import in_thread

IMAGE = f"{payload.REPOSITORY}/registry:{recipe.DEBIAN_SUITE}"
PLACEHOLDERS = {
    "registry_image": IMAGE,
    "registry_address": network.SERVICES[50],
    "registry_port": REGISTRY_PORT,
    "pause_image": f"{payload.REPOSITORY}/pause:{payload.PAUSE_TAGS[0]}",
}
_PROGRAM = "usr/bin/docker-registry"
_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_FILES = {
    _PROGRAM: _PROGRAM,
    "lib64/ld-linux-x86-64.so.2": f"{_LIBRARIES}/ld-linux-x86-64.so.2",
    f"{_LIBRARIES}/libc.so.6": f"{_LIBRARIES}/libc.so.6",
}
"""Each file of the image, and where Debian has it."""


async def archive(progress: Progress) -> Path:
    async def build(directory: Path) -> None:
        progress("Downloading the registry from Debian")
        await tools.run(
            "Downloading docker-registry",
            *("env", "TMPDIR=/var/tmp", "mmdebstrap", "--mode=unshare", "--variant=extract"),
            *("--architectures=amd64", f"--keyring={debian.KEYRING}", "--include=docker-registry"),
            *(recipe.DEBIAN_SUITE, "debian.tar"),
            cwd=directory,
        )
        await in_thread(_assemble, directory)

    entry = paths.cache() / "programs" / f"registry-{recipe.DEBIAN_SUITE}"
    return await cached(entry, build, progress) / "image.tar"


async def send(control_plane: Guest, keys: ClusterKeys, progress: Progress) -> None:
    try:
        image = await archive(progress)
    except EXPECTED as error:
        raise NeedsPerson(
            "NoRegistryImage",
            "The registry add-on's image could not be made. It needs mmdebstrap and the network once: run "
            f"`boatyard prefetch` beside the controller, or disable the add-on. {str(error).splitlines()[0]}",
        ) from error
    progress("Sending the registry's image to the control plane")
    async with log_in(control_plane, keys) as shell:
        await images.load(shell, image)


async def take_back(control_plane: Guest, keys: ClusterKeys) -> None:
    async with log_in(control_plane, keys) as shell:
        await shell.run("remove", IMAGE, functions=guest_file("images.sh"))


def _assemble(directory: Path) -> None:
    files: dict[str, bytes | Path] = {}
    with tarfile.open(directory / "debian.tar") as tree:
        for name, source in _FILES.items():
            member = tree.extractfile(f"./{source}")
            assert member
            files[name] = member.read()
    layer = write_tar(directory / "layer.tar", files)
    write_container_image(directory / "image.tar", [IMAGE], [layer], entrypoint=[f"/{_PROGRAM}"])
    layer.unlink()
    (directory / "debian.tar").unlink()
