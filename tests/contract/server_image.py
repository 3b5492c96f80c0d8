"""A plain Debian server's image. It is a release older than the node image, so the two share no program.

Run this module to build it, for tests that have no network.
"""

import asyncio
import hashlib
import shlex
from pathlib import Path

from boatyard import paths
from boatyard.nodeimage import tools
from boatyard.nodeimage.debian import KEYRING
from boatyard.sources.cache import cached

SCRIPT = Path(__file__).with_suffix(".sh")
SUITE = "bookworm"
PACKAGES = (
    "dbus,e2fsprogs,iproute2,libpam-systemd,linux-image-cloud-amd64,nftables,openssh-server,procps,sudo,"
    "systemd-sysv,udev"
)


async def server_image():
    """A directory that the qemu driver takes for a node image."""
    digest = hashlib.sha256(f"{SUITE} {PACKAGES} {SCRIPT.read_text()}".encode()).hexdigest()[:32]
    return await cached(paths.cache() / "debian" / digest, _build, print)


async def _build(directory):
    inside = f"/{SCRIPT.name}"
    hooks = shlex.join(["upload", str(SCRIPT), inside]), f'chroot "$1" bash {inside}', "sync-out /parts ."
    await tools.run(
        "Installing Debian",
        *("env", "TMPDIR=/var/tmp", "mmdebstrap", "--mode=unshare", "--format=null", "--variant=minbase"),
        *("--architectures=amd64", f"--keyring={KEYRING}", f"--include={PACKAGES}"),
        *(f"--customize-hook={hook}" for hook in hooks),
        SUITE,
        cwd=directory,
    )
    convert = ("qemu-img", "convert", "-O", "qcow2", "disk.raw", "disk.qcow2")
    await tools.run("Writing the disk", *convert, cwd=directory)
    (directory / "disk.raw").unlink()


if __name__ == "__main__":
    asyncio.run(server_image())
