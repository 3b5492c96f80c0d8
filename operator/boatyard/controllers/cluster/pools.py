"""Gives each node pool the number of workers that it should have."""

import asyncio
from itertools import compress

from boatyard.api import conditions
from boatyard.api.cluster import NodePool
from boatyard.api.nodeclaim import NodeClaim, NodeClaimSpec
from boatyard.controllers.cluster import admission, joins, repair, specs
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.run import Waiting
from boatyard.errors import NeedsPerson


def set_sizes(run: ClusterRun) -> None:
    """An autoscaled pool stays as it is, within its bounds, until the autoscaler says otherwise."""
    run.pool_sizes = {
        pool.name: _within(pool, len(run.workers(pool.name))) for pool in run.spec.node_pools or ()
    }


async def add_workers(run: ClusterRun) -> None:
    missing = specs.missing_workers(run, run.pool_sizes)
    if not missing:
        joins.forget_once_joined(run)
        return
    joins.await_next_try(run)
    # As many as fit go ahead. The last refusal leaves the demand of all the others in the status.
    try:
        await admission.commit(run, missing)
    except Waiting:
        while missing and await _fits(run, missing[0]):
            missing.pop(0)
        run.status.waiting_for = None
        await admission.commit(run, missing)


async def remove_workers(run: ClusterRun) -> None:
    for pool in {claim.spec.pool or "" for claim in run.workers()}:
        members = run.workers(pool)
        surplus = len(members) - run.pool_sizes.get(pool, 0)
        if surplus <= 0:
            continue
        with_data = await repair.holding_data(run, members)
        have_pods = await asyncio.gather(*(_has_pods(run, claim) for claim in members))
        busy = list(compress(members, have_pods))
        members.sort(
            key=lambda claim: (claim.status.holds(conditions.READY), claim in busy, -claim.spec.index)
        )
        for claim in [claim for claim in members if claim not in with_data][:surplus]:
            await run.world.claims.delete(claim)
            run.event("RemovingNode", f'Removing the node {claim.node_name} from the pool "{pool}".')
        if len(with_data) > len(members) - surplus:
            raise NeedsPerson(
                "NodeHoldsData",
                f'The pool "{pool}" cannot shrink: its node {with_data[0].node_name} holds a volume. '
                f"Delete the volume's claim, or the NodeClaim {with_data[0].metadata.name}, to discard it.",
            )


async def _fits(run: ClusterRun, spec: NodeClaimSpec) -> bool:
    try:
        await admission.commit(run, [spec])
    except Waiting:
        return False
    return True


async def _has_pods(run: ClusterRun, claim: NodeClaim) -> bool:
    return run.inside is not None and bool(await run.inside.workload.pods_on(claim.node_name))


def _within(pool: NodePool, size: int) -> int:
    fewest, most = pool.bounds
    return min(max(size, fewest), most)
