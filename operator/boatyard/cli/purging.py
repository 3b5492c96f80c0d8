"""The steps of `delete --all --purge`. Files go last, and only once nothing is left that needs them."""

import shutil
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from boatyard import paths
from boatyard.api import names
from boatyard.cli import autostart, contexts, deleting, inventory, management
from boatyard.cli.management import Management
from boatyard.cli.options import Location, Patience
from boatyard.cli.progress import note, steps
from boatyard.cli.waiting import waiting
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import CLUSTER, WARM_POOL
from boatyard.standalone import control, layout

IN_HOME = (
    "config.toml",
    "consoles",
    "format",
    "gateway*",
    "image-cache",
    "kubeconfig",
    "logs",
    "machines",
    "routes",
    "standalone",
    "*.lock",
)
IN_CACHE = ("conda-forge", "debian", "images", "programs")
_KEPT_IN_HOME = ("qemu", "sim")
"""The drivers whose machines cannot outlive the home."""


async def purge(patience: Patience) -> None:
    layout.check_format()
    if layout.state().exists():
        await _delete_everything(patience)
    with steps() as progress:
        await control.down(keep_running=True, progress=progress)
    if autostart.unit_file().exists():
        autostart.remove()
    _forget_contexts()
    kept = [_remove(paths.cache(), IN_CACHE), _remove(paths.home(), IN_HOME)]
    if any(kept):
        raise BoatyardError("\n".join(filter(None, kept)))
    print(f"Boatyard is down, and {paths.home()} and {paths.cache()} are removed.")


async def _delete_everything(patience: Patience) -> None:
    with steps() as progress:
        if not control.is_up():
            await control.up(controller=False, progress=progress)  # it would wake what is about to go
        try:
            async with management.connect(Location()) as api:
                refused = await _ask(api, patience)
        finally:
            await control.up(progress=progress)
    if refused:
        raise BoatyardError("\n".join([*refused, "So Boatyard's own files are kept."]))
    async with management.connect(Location()) as api:
        # A spare may have been begun as its pool went.
        while left := await api.client.list(CLUSTER):
            namespace = left[0]["metadata"]["namespace"]
            doomed = [each for each in left if each["metadata"]["namespace"] == namespace]
            for cluster in doomed:
                await api.client.delete(CLUSTER, cluster["metadata"]["name"], namespace)
            async with waiting(replace(api, namespace=namespace), patience) as wait:
                await wait.gone(*doomed)
        await _destroy_strays(api)


async def _ask(api: Management, patience: Patience) -> list[str]:
    """Returns the refusals. Spares are left to the caller, so that a refusal costs nobody their pool."""
    refused = []
    namespaces = {cluster["metadata"]["namespace"] for cluster in await api.client.list(CLUSTER)}
    for namespace in sorted(namespaces - {names.SYSTEM_NAMESPACE}):
        try:
            await deleting.delete_all(replace(api, namespace=namespace), replace(patience, wait=False))
        except BoatyardError as error:
            refused.append(str(error))
    for pool in [] if refused else await api.client.list(WARM_POOL):
        await api.client.delete(WARM_POOL, pool["metadata"]["name"])
    return refused


async def _destroy_strays(api: Management) -> None:
    def unlisted(message: str) -> None:
        raise BoatyardError(f"{message} So Boatyard's own files are kept. Mend or delete that Host.")

    for holding in await inventory.take(api, unlisted):
        if not holding.foreign or holding.host["spec"]["driver"] in _KEPT_IN_HOME:
            async with inventory.driver_of(api, holding.host) as driver:
                await driver.destroy(holding.machine.id)


def _forget_contexts() -> None:
    """Those of clusters that were deleted in other ways are still there."""
    files = management.users_kubeconfigs()
    try:
        for owner in contexts.owners(files):
            if owner.endswith(f" of {paths.home()}"):
                contexts.remove(files, owner)
    except BoatyardError as error:
        note(f"Warning: your kubeconfig may still have Boatyard's contexts. {error}")


def _remove(directory: Path, ours: tuple[str, ...]) -> str | None:
    """Returns why not. A variable may name a directory that has other uses, even the user's own."""
    if not directory.exists():
        return None
    others = [each.name for each in directory.iterdir() if not any(fnmatch(each.name, name) for name in ours)]
    if others:
        return f'{directory} is kept, as "{min(others)}" in it may not be Boatyard\'s. Remove it yourself.'
    shutil.rmtree(directory)
    return None
