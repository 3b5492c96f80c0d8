"""The files that a node image is made from, and the digests that name what is made from them."""

import hashlib
from pathlib import Path

from boatyard.sources import programs

GUEST = Path(__file__).parent / "guest"
DEBIAN = GUEST / "debian"
DEBIAN_SUITE = "trixie"
ANY_DIGEST = "[0-9a-f]" * 32
"""As a glob. The cache may be a directory that has other uses."""
REVISION = "1"
"""Raise this when a change to the code, and not to `GUEST`, changes what is built."""


def files(directory: Path) -> dict[str, bytes]:
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def debian_digest() -> str:
    return _digest(DEBIAN_SUITE, files(DEBIAN))


def image_digest(version: str) -> str:
    return _digest(REVISION, DEBIAN_SUITE, version, programs.COREDNS_VERSION, files(GUEST))


def _digest(*inputs: str | dict[str, bytes]) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
