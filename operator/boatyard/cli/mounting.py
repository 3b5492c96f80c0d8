"""Changes a Cluster's mounts."""

from boatyard.api.mounts import Mount, cannot_mount
from boatyard.cli import edits, waiting
from boatyard.cli.management import Management
from boatyard.cli.options import Patience
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import Object
from boatyard_drivers.protocol import Power


async def of(api: Management, name: str) -> list[Object]:
    return list((await api.cluster(name))["spec"].get("mounts", ()))


async def add(api: Management, name: str, entry: Object, patience: Patience) -> bool:
    """In place of any at the same guestPath. Returns whether the nodes have it by now."""
    guest = entry["guestPath"]
    former = next((each for each in await of(api, name) if each["guestPath"] == guest), None)
    try:
        return await _finish(api, await _put(api, name, guest, entry), patience)
    except BoatyardError as error:
        _, refused, why = str(error).partition(cannot_mount(Mount.model_validate(entry)))
        if not refused or former == entry:
            raise
        await _put(api, name, guest, former)  # Or the Cluster would stay Stalled.
        raise BoatyardError(f"{refused}{why} The Cluster's mounts are as they were.") from error


async def remove(api: Management, name: str, guest: str, patience: Patience) -> None:
    present = [each["guestPath"] for each in await of(api, name)]
    if guest not in present:
        raise BoatyardError(
            f'Cluster "{name}" has no mount at {guest}. It has: {", ".join(present) or "none"}.'
        )
    await _finish(api, await _put(api, name, guest, None), patience)


async def _put(api: Management, name: str, guest: str, entry: Object | None) -> Object:
    def changed(cluster: Object) -> Object:
        mounts = {each["guestPath"]: each for each in cluster["spec"].get("mounts", ())} | {guest: entry}
        return {"spec": {"mounts": [each for each in mounts.values() if each] or None}}

    return await edits.edit(api, name, changed)


async def _finish(api: Management, written: Object, patience: Patience) -> bool:
    return (
        patience.wait and (await waiting.settle(api, written, patience))["status"]["power"] == Power.RUNNING
    )
