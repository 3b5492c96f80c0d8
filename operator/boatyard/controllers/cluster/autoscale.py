"""Sizes the autoscaled pools: up for pods that fit nowhere, down for nodes that stay empty."""

import asyncio

from boatyard.api.cluster import NodePool
from boatyard.api.nodeclaim import NodeClaim
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.insides import Inside
from boatyard.policy import node_scaling
from boatyard.policy.node_scaling import Worker

LOOKS_PER_WAIT = 8


async def autoscale(run: ClusterRun) -> None:
    inside = run.inside
    if inside:
        await _lift_cordon(run, inside)
    pools = [pool for pool in run.spec.node_pools or () if pool.max_replicas is not None]
    can_shrink = any(len(run.workers(pool.name)) > pool.bounds[0] for pool in pools)
    if inside is None or not pools or not (inside.seen.unschedulable or can_shrink):
        return
    claims = [(claim, pool) for pool in pools for claim in run.workers(pool.name)]
    workers = await asyncio.gather(*(_worker(inside, claim, pool) for claim, pool in claims))
    # Thousands of waiting pods would hold up every other cluster for seconds.
    growth = await asyncio.to_thread(node_scaling.grow, pools, workers, inside.seen.unschedulable)
    for name, added in growth.added.items():
        run.pool_sizes[name] = max(run.pool_sizes[name], len(run.workers(name)) + added)
    if not can_shrink:
        return

    patience = run.world.timings.empty_node_after
    run.review_at(run.now + patience / LOOKS_PER_WAIT)
    needed = (
        growth.wanted | await inside.workload.nodes_with_data() | {each.name for each in workers if each.pods}
    )
    empty = [(claim, pool) for claim, pool in claims if claim.settled and claim.node_name not in needed]
    inside.empty_since = {
        claim.node_name: inside.empty_since.get(claim.node_name, run.now) for claim, _ in empty
    }
    for claim, pool in reversed(empty):
        waited = run.now - inside.empty_since[claim.node_name] >= patience
        if waited and len(run.workers(pool.name)) > pool.bounds[0] and await _give_back(run, inside, claim):
            run.pool_sizes[pool.name] = max(run.pool_sizes[pool.name] - 1, len(run.workers(pool.name)))


async def _worker(inside: Inside, claim: NodeClaim, pool: NodePool) -> Worker:
    node = inside.seen.nodes.get(claim.node_name)
    if node is None:
        return Worker(claim.node_name, pool)
    pods = await inside.workload.pods_on(claim.node_name)
    return Worker(claim.node_name, pool, pods, node.allocatable if claim.settled else None)


async def _give_back(run: ClusterRun, inside: Inside, claim: NodeClaim) -> bool:
    """Looks again behind a cordon, as a pod or a volume may have landed since."""
    workload, name = inside.workload, claim.node_name
    run.status.giving_back = name
    await run.save()
    await workload.cordon(name)
    empty = not await workload.pods_on(name) and name not in await workload.nodes_with_data()
    if empty:
        await run.world.claims.delete(claim)
        run.event("RemovingNode", f"Giving back the node {name}, which has stayed empty.")
    await _lift_cordon(run, inside)
    return empty


async def _lift_cordon(run: ClusterRun, inside: Inside) -> None:
    if name := run.status.giving_back:
        if any(claim.node_name == name for claim in run.workers()):
            await inside.workload.cordon(name, False)
        run.status.giving_back = None
