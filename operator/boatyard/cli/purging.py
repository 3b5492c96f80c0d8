"""The steps of `delete --all --purge`. Files go last, and only once nothing is left that needs them."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from boatyard import paths
from boatyard.api import names
from boatyard.cli import autostart, deleting, handover, inventory, management
from boatyard.cli.management import Management
from boatyard.cli.options import Location, Patience
from boatyard.cli.progress import note, steps
from boatyard.cli.waiting import waiting
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.kube.kinds import CLUSTER, WARM_POOL
from boatyard.standalone import control, layout
from boatyard.standalone.processes import PROGRAMS, SUPERVISOR

_OF_THE_CLI = r"config\.toml|image-cache"
_OF_STANDALONE = (
    rf"{_OF_THE_CLI}|format|consoles|kubeconfig|logs|machines|gateway-mounts|routes|standalone"
    rf"|gateway\.(sock|log(\.1)?)|({'|'.join((SUPERVISOR, *PROGRAMS))}|machines)\.lock"
)
_CACHE_PARTS = "conda-forge|debian|images|programs"
_CACHE_ENTRY = r"\.?([0-9a-f]{32}|import|(coredns|etcd|kube(ctl|rnetes)|registry)-[\w.]+)(\.lock|\.partial)?"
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
    try:
        handover.take_back_all()  # those of clusters that were deleted in other ways are still there
    except EXPECTED as error:
        note(f"Warning: your kubeconfig may still have Boatyard's contexts. {error}")
    home, cache = paths.home(), paths.cache()
    in_cache = _strangers(cache, _CACHE_PARTS)
    for part in ("debian", "images", "programs"):
        in_cache += _strangers(cache / part, _CACHE_ENTRY)
    # A home that was never up may be that of another management API's controller, with its machines.
    ours = _OF_STANDALONE if layout.state().exists() else _OF_THE_CLI
    kept = [_remove(cache, in_cache), _remove(home, _strangers(home, ours))]  # the cache may be in the home
    if any(kept):
        raise BoatyardError("\n".join(filter(None, kept)))
    print(f"Boatyard is down, and {home} and {cache} are removed.")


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


def _strangers(directory: Path, ours: str) -> list[Path]:
    return [each for each in directory.glob("*") if not re.fullmatch(ours, each.name)]


def _remove(directory: Path, strangers: list[Path]) -> str | None:
    """Returns why not. A variable may name a directory that has other uses, even the user's own."""
    if strangers:
        stranger = min(strangers).relative_to(directory)
        return f'{directory} is kept, as "{stranger}" in it may not be Boatyard\'s. Remove it yourself.'
    if directory.exists():
        shutil.rmtree(directory)
    return None
