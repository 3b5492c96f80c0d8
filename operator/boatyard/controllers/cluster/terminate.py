"""Takes a deleted Cluster apart: claims, the control plane's machine, the endpoint, and last its keys."""

import asyncio

from boatyard.api import conditions
from boatyard.controllers.cluster import kubeconfig
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.run import Waiting
from boatyard.controllers.nodeclaim.terminate import destroy


def awaits_taker(run: ClusterRun) -> bool:
    """A taken spare is the only record of its machine until the taker has written its own."""
    takers = run.world.clusters_by_uid[run.cluster.taken_by]
    return any(not taker.status.identity and not taker.deleting for taker in takers)


async def terminate(run: ClusterRun) -> None:
    world, status = run.world, run.status
    status.phase, status.next_transition, status.waiting_for = "Deleting", None, None
    run.condition(conditions.AVAILABLE, False, "Deleting")
    if awaits_taker(run):
        raise Waiting("HandingOver", "Waiting for the Cluster that took this spare.")
    await asyncio.gather(*map(world.claims.delete, run.claims))
    if claims := run.claims:
        for claim in claims:
            stalled = claim.status.condition(conditions.STALLED)
            if stalled and claim.status.observed_generation == claim.metadata.generation:
                run.stall(stalled.reason, stalled.message)
        raise Waiting("Deleting", "Destroying the machines.")
    if run.identity and not world.belongs_elsewhere(run.identity, run.cluster.key):
        await destroy(world, status.host or "", status.machine_id or "", run.identity)
        await world.routes.remove(run.identity)
        if secret := kubeconfig.output(run):
            await world.secrets.delete(secret)
        await world.keyring.delete(run.identity)
    run.wait("Deleting", "Its machines are gone.")
    await world.clusters.set_finalizer(run.cluster, held=False)
