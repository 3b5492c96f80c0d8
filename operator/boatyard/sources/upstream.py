"""Programs from Kubernetes' own release site, or from a mirror with its layout."""

import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path

import aiohttp

from boatyard.errors import BoatyardError
from boatyard.sources.systems import NODES

MIRROR_VARIABLE = "BOATYARD_KUBERNETES_MIRROR"
TIMEOUT = aiohttp.ClientTimeout(connect=15, sock_read=60)


class Missing(BoatyardError):
    """The site answered, and has no such file."""


async def newest(minor: str) -> str | None:
    try:
        return (await _text(f"stable-{minor}.txt")).strip().removeprefix("v")
    except Missing:
        return None


async def has(version: str) -> bool:
    try:
        await _text(f"{_path(version, NODES, 'kubeadm')}.sha256")
    except Missing:
        return False
    return True


async def fetch(program: str, version: str, directory: Path, system: str = NODES) -> None:
    path = _path(version, system, program)
    expected = (await _text(f"{path}.sha256")).split()[:1]
    checksum = hashlib.sha256()
    async with _get(path) as response:
        with (directory / program).open("wb") as file:
            async for chunk in response.content.iter_any():
                checksum.update(chunk)
                file.write(chunk)
    if [checksum.hexdigest()] != expected:
        raise BoatyardError(
            f"The download of {program} {version} does not match its checksum. "
            f"Try again, or set {MIRROR_VARIABLE} to another mirror."
        )
    (directory / program).chmod(0o755)


def _path(version: str, system: str, program: str) -> str:
    return f"v{version}/bin/{system}/{program}"


async def _text(path: str) -> str:
    async with _get(path) as response:
        return await response.text(errors="replace")


@asynccontextmanager
async def _get(path: str) -> AsyncIterator[aiohttp.ClientResponse]:
    site = (os.environ.get(MIRROR_VARIABLE) or "https://dl.k8s.io").rstrip("/")
    # A mirror's address may hold a password, so no message repeats it.
    cure = f"Check the network, any HTTPS_PROXY, and {MIRROR_VARIABLE}."
    try:
        async with (
            aiohttp.ClientSession(timeout=TIMEOUT, trust_env=True) as session,
            session.get(f"{site}/release/{path}") as response,
        ):
            if not response.ok:
                kind = Missing if response.status == HTTPStatus.NOT_FOUND else BoatyardError
                raise kind(f"The Kubernetes release site answered {response.status} for {path}. {cure}")
            yield response
    except (aiohttp.ClientError, TimeoutError) as error:
        raise BoatyardError(
            f"Could not download {path} from the Kubernetes release site ({type(error).__name__}). {cure}"
        ) from error
