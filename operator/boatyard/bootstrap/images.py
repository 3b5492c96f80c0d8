"""Puts container images on nodes."""

import asyncio
import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

from boatyard.bootstrap import network
from boatyard.bootstrap.files import guest_file
from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard.bootstrap.protocol import NodePlan
from boatyard.bootstrap.ssh import GuestError, Shell
from boatyard.errors import NeedsPerson
from boatyard.images import archive
from boatyard.images.parcel import Parcel

_NO_CONNECTION = (None, 255)


async def load(shell: Shell, *files: Path, replace: bool = True) -> None:
    """Gives this one node what it lacks of uncompressed archives, and keeps the kubelet from collecting it.

    An image named boatyard.local/... is neither listed nor copied to workers.
    """
    with ExitStack() as opened:
        images: list[archive.Image] = []
        for file in files:
            images += await asyncio.to_thread(archive.read, opened.enter_context(file.open("rb")), str(file))
        parcel = Parcel(images, await _call(shell, "survey"), replace=replace)
        if parcel.names:
            await _call(shell, "receive", stdin=cast(BinaryIO, _Chunks(iter(parcel))))


async def share(control_plane: Shell, keys: ClusterKeys, worker: NodePlan) -> None:
    """The bytes go over the cluster's own network. The worker learns no key."""
    login = io.BytesIO(f"{ssh_public_half(keys.ssh_host)}\n{keys.ssh_client}".encode())
    try:
        await _call(control_plane, "share", str(network.address(worker.index)), stdin=login)
    except GuestError as error:
        if error.status in _NO_CONNECTION:
            raise
        raise NeedsPerson(
            "ImagesNotCopied",
            f"It cannot take the cluster's loaded images: {error.output[-400:]}. If its disk is full, give "
            "its pool a larger one, or remove images with boatyard image rm.",
        ) from error


async def _call(shell: Shell, *command: str, stdin: BinaryIO | None = None) -> str:
    return await shell.run(*command, functions=guest_file("images.sh"), stdin=stdin)


class _Chunks:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def read(self, _: int) -> bytes:
        return next(self._chunks, b"")
