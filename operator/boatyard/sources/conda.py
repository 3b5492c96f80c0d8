"""Programs from conda-forge. Import this only when it is needed: rattler is slow to load."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from rattler import Client, Gateway, RepoDataRecord
from rattler.package_streaming import download_and_extract

from boatyard import paths
from boatyard.errors import BoatyardError

CHANNEL = "conda-forge"
KUBERNETES_PACKAGES = ("kubernetes-server", "kubernetes-node", "kubernetes-client")


async def kubernetes_versions() -> set[str]:
    """The versions that have all three packages; some have only a client."""
    records = await _query(*KUBERNETES_PACKAGES)
    return set.intersection(
        *({str(r.version) for r in records if r.name.normalized == name} for name in KUBERNETES_PACKAGES)
    )


async def fetch(package: str, version: str, programs: Collection[str], directory: Path) -> None:
    """Puts those of `programs` that the package has in `directory`. They need only the C library."""
    records = await _query(f"{package} =={version}")
    if not records:
        raise BoatyardError(f"conda-forge does not list {package} {version}. Check any mirror of it in use.")
    record = max(records, key=lambda record: record.build_number)
    with tempfile.TemporaryDirectory(dir=directory) as unpacked:
        try:
            await download_and_extract(Client.default_client(), record.url, Path(unpacked), record.sha256)
        except Exception as error:  # rattler's errors share no base class
            raise _unreachable(error) from error
        for program in Path(unpacked, "bin").iterdir():
            if program.name in programs:
                program.rename(directory / program.name)


async def _query(*specs: str) -> list[RepoDataRecord]:
    gateway = Gateway(cache_dir=paths.cache() / "conda-forge")
    try:
        found = await gateway.query([CHANNEL], ["linux-64"], specs, recursive=False)
    except Exception as error:
        raise _unreachable(error) from error
    return [record for records in found for record in records]


def _unreachable(error: Exception) -> BoatyardError:
    cause = str(error).partition("\n")[0]
    return BoatyardError(
        f"Could not download from conda-forge ({cause}). "
        f"Check the network, any HTTPS_PROXY, and the free space in {paths.cache()}."
    )
