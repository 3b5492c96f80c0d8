"""The home keeps its own etcd and Kubernetes programs, so that wiping the cache harms nothing."""

import shutil
from collections.abc import Callable
from pathlib import Path

from boatyard.sources import programs, versions
from boatyard.standalone import layout
from boatyard.standalone.processes import API_SERVER, ETCD, STOCK_CONTROLLERS
from boatyard_drivers.files import sync, write_atomically


async def provide(progress: Callable[[str], None]) -> None:
    stamp = layout.binaries() / "versions"
    if layout.read(stamp) == _description():
        return
    kubernetes = await programs.kubernetes(versions.DEFAULT, progress)
    _keep(kubernetes / API_SERVER, API_SERVER)
    _keep(kubernetes / STOCK_CONTROLLERS, STOCK_CONTROLLERS)
    _keep(await programs.etcd(progress), ETCD)
    write_atomically(stamp, _description())


def _description() -> str:
    """With the sizes, so that a program that is gone or cut short is provided again."""
    files = [layout.binaries() / name for name in (ETCD, API_SERVER, STOCK_CONTROLLERS)]
    sizes = "".join(f"{file.name} {file.stat().st_size} bytes\n" for file in files if file.exists())
    return f"kubernetes {versions.DEFAULT}\netcd {programs.ETCD_VERSION}\n{sizes}"


def _keep(source: Path, name: str) -> None:
    partial = layout.binaries() / "partial"
    (layout.binaries() / name).unlink(missing_ok=True)
    partial.unlink(missing_ok=True)
    try:
        partial.hardlink_to(source.resolve())
    except OSError:  # another file system, or another user's cache
        shutil.copy(source, partial)
        sync(partial)
    partial.rename(layout.binaries() / name)
