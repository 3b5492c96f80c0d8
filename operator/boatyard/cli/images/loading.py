"""Images go to the control plane. The controller copies them from there to each worker, now and later."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from boatyard.api import annotations, conditions, names
from boatyard.api.nodeclaim import NodeClaim
from boatyard.cli import claims, entering, patches
from boatyard.cli.edits import edit
from boatyard.cli.images.calls import CONTROL_PLANE, call
from boatyard.cli.images.meter import metered
from boatyard.cli.management import Management
from boatyard.cli.options import Patience
from boatyard.cli.progress import steps
from boatyard.cli.shell import Route
from boatyard.cli.waiting import Wait, waiting
from boatyard.errors import BoatyardError
from boatyard.images.archive import Image
from boatyard.images.parcel import Parcel
from boatyard.kube.kinds import NODE_CLAIM, Object


async def route_to(api: Management, name: str, node: str | None = None) -> Route:
    """To that node, or else to all that are up."""
    route = await entering.one_node(api, name, node)
    if node:
        return route
    up = [claim for claim in await claims.of(api, name) if _is_up(claim)]
    if not any(claim.is_control_plane for claim in up):
        raise BoatyardError(f'Cluster "{name}" is still starting. {api.hint("start", name)} waits for it.')
    return replace(route, nodes={claim.node_name: claim.spec.index for claim in up})


def send(route: Route, images: Sequence[Image], *, replacing: bool = True) -> list[str]:
    """Returns the names that the control plane has gained, or that have changed."""
    with call(route, CONTROL_PLANE, "The load failed", "load") as node:
        parcel = Parcel(images, node.paragraph(), replace=replacing)
        if parcel.names:
            node.input.writelines(metered(parcel, "Sending", parcel.size))
            node.input.close()
            node.paragraph()
            with steps() as progress:
                progress("Unpacking")
                node.output.read()
    return parcel.names


async def spread(api: Management, name: str, patience: Patience) -> None:
    """Tells the controller that the control plane's images have changed."""

    def count_up(cluster: Object) -> Object:
        return patches.annotate({annotations.IMAGES: str(_count(cluster) + 1)})

    cluster = await edit(api, name, count_up)
    if not patience.wait or not any(map(_is_worker, await claims.of(api, name))):
        return
    if annotations.read(cluster["metadata"]["annotations"]).suspended:
        raise BoatyardError(f'Cluster "{name}" is suspended, so its workers get this only once it is not.')
    async with waiting(api, patience) as wait:
        its = f"{names.CLUSTER_LABEL}={name}"
        await wait.until(NODE_CLAIM, lambda found: _all_have(found, _count(cluster), wait), labels=its)


def _all_have(found: Mapping[str, Object], count: int, wait: Wait) -> bool:
    workers = filter(_is_worker, map(NodeClaim.model_validate, found.values()))
    behind = [claim for claim in workers if _number(claim.status.images) < count]
    for claim in behind:
        if _number(claim.spec.images) >= count:
            wait.progress(f"Copying to {', '.join(each.node_name for each in behind)}")
            current = claim.status.observed_generation == claim.metadata.generation
            if current and (stalled := claim.status.condition(conditions.STALLED)):
                raise BoatyardError(f"Node {claim.node_name}: {stalled.message}")
    return not behind


def _is_up(claim: NodeClaim) -> bool:
    return claim.installed and claim.awake and not claim.deleting


def _is_worker(claim: NodeClaim) -> bool:
    """One that is not up gets the images when it is."""
    return _is_up(claim) and not claim.is_control_plane


def _count(cluster: Object) -> int:
    return _number(patches.annotation(cluster, annotations.IMAGES))


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 20 else 0
