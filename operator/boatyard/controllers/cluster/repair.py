"""Replaces workers that are broken or never joined, and removes Nodes that have no machine."""

from collections.abc import Sequence

from boatyard.api import conditions, names
from boatyard.api.nodeclaim import NodeClaim
from boatyard.controllers.cluster import consoles, joins
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.drivers import HOST_LOST, HostGone
from boatyard.controllers.engine.run import Waiting
from boatyard.controllers.insides import Inside
from boatyard.controllers.nodeclaim.launch import LAUNCH_FAILED, MACHINE_LOST
from boatyard.errors import NeedsPerson


def is_past_help(claim: NodeClaim) -> bool:
    """A worker with nothing to lose: it never joined, or its Host has been declared lost."""
    stalled = claim.status.condition(conditions.STALLED)
    if claim.is_control_plane or stalled is None:
        return False
    refused_to_join = not claim.installed and claim.status.refusal is not None
    return refused_to_join or stalled.reason in (LAUNCH_FAILED, HOST_LOST)


async def replace_broken(run: ClusterRun) -> None:
    for claim in run.workers():
        ready = claim.status.condition(conditions.READY)
        if ready and is_past_help(claim):
            await _discard(run, claim, ready.message)
        elif ready and run.inside and (ready.reason == MACHINE_LOST or _is_broken(run, run.inside, claim)):
            if not await holding_data(run, [claim]):
                await _discard(run, claim, f"It is broken. {ready.message}")
            elif ready.reason != MACHINE_LOST:
                run.stall(
                    "BrokenNodeHoldsData",
                    f"The node {claim.node_name} is broken, but holds a volume, so it is not replaced. Try "
                    f"boatyard restart, or delete the NodeClaim {claim.metadata.name} to discard the data.",
                )


async def watch_control_plane(run: ClusterRun) -> None:
    """It holds the cluster's data, so it is never replaced."""
    claim = run.control_plane
    since = claim.status.ailing_since if claim else None
    if claim and since and run.has_passed(since + run.world.timings.registration_timeout):
        ready = claim.status.condition(conditions.READY)
        cause = ready.message if ready else ""
        raise NeedsPerson(
            "ControlPlaneDown",
            f"The control plane does not recover. {cause} See boatyard logs --problems.",
        )


def _is_broken(run: ClusterRun, inside: Inside, claim: NodeClaim) -> bool:
    """The machines of a Host that does not answer are unknown, not broken."""
    node, since = inside.seen.nodes.get(claim.node_name), claim.status.ailing_since
    if since is None or (node and node.ready) or not run.world.drivers.host(claim.spec.host).settled:
        return False
    return run.has_passed(max(since, inside.api_since) + run.world.timings.broken_after)


async def holding_data(run: ClusterRun, claims: Sequence[NodeClaim]) -> list[NodeClaim]:
    nodes = [claim for claim in claims if claim.installed]
    if not nodes:
        return []
    if run.inside is None:
        raise Waiting(
            conditions.WAITING_FOR_API, "Waiting for the cluster's API, to learn which nodes hold data."
        )
    with_data = await run.inside.workload.nodes_with_data()
    return [claim for claim in nodes if claim.node_name in with_data]


async def remove_stale_nodes(run: ClusterRun) -> None:
    """Nodes that someone else registered are not Boatyard's to remove."""
    if run.inside is None:
        return
    for name, node in run.inside.seen.nodes.items():
        host, machine_id = names.machine_of(node.provider_id)
        if machine_id and not run.world.is_claimed(machine_id) and await _is_gone(run, host, machine_id):
            await run.inside.workload.delete_node(name)


async def _is_gone(run: ClusterRun, host: str, machine_id: str) -> bool:
    try:
        return await run.world.drivers[host].driver.get(machine_id) is None
    except HostGone:
        return True


async def _discard(run: ClusterRun, claim: NodeClaim, cause: str) -> None:
    kept = await consoles.keep(run.world, claim)
    if not claim.status.holds(conditions.INITIALIZED):
        joins.count_failure(run, claim, cause)
    run.event("ReplacingNode", f"Replacing the worker {claim.node_name}. {kept} {cause}", warning=True)
    await run.save()
    await run.world.claims.delete(claim)
