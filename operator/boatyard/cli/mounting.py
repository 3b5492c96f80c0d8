"""Changes a Cluster's mounts."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from boatyard.api.mounts import Mount, cannot_mount
from boatyard.cli import edits, patches, waiting
from boatyard.cli.management import Management
from boatyard.cli.options import Patience
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import Object
from boatyard_drivers.protocol import Power


async def of(api: Management, name: str) -> list[Object]:
    return list((await api.cluster(name))["spec"].get("mounts", ()))


async def add(api: Management, name: str, entry: Object, patience: Patience) -> bool:
    """In place of any at the same guestPath. Returns whether the nodes have it by now."""
    async with undone_if_refused(api, name, [entry], await of(api, name)):
        return await _finish(api, await _put(api, name, {entry["guestPath"]: entry}), patience)


@asynccontextmanager
async def undone_if_refused(
    api: Management, name: str, asked: Sequence[Object], before: Sequence[Object]
) -> AsyncIterator[None]:
    """Or the Cluster would stay Stalled."""
    try:
        yield
    except BoatyardError as error:
        new = [entry for entry in asked if entry not in before]
        for entry in new:
            _, refused, why = str(error).partition(cannot_mount(Mount.model_validate(entry)))
            if refused:
                former = {each["guestPath"]: each for each in before}
                await _put(api, name, {each["guestPath"]: former.get(each["guestPath"]) for each in new})
                raise BoatyardError(f"{refused}{why} The Cluster's mounts are as they were.") from error
        raise


async def remove(api: Management, name: str, guest: str, patience: Patience) -> None:
    present = [each["guestPath"] for each in await of(api, name)]
    if guest not in present:
        raise BoatyardError(
            f'Cluster "{name}" has no mount at {guest}. It has: {", ".join(present) or "none"}.'
        )
    await _finish(api, await _put(api, name, {guest: None}), patience)


async def _put(api: Management, name: str, changes: Mapping[str, Object | None]) -> Object:
    return await edits.edit(api, name, lambda cluster: {"spec": patches.mounted(cluster["spec"], changes)})


async def _finish(api: Management, written: Object, patience: Patience) -> bool:
    return (
        patience.wait and (await waiting.settle(api, written, patience))["status"]["power"] == Power.RUNNING
    )
