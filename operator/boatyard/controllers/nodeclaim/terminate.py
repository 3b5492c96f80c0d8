"""Drain, destroy, confirm, delete the Node, and only then let the claim go."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from boatyard.api import annotations, conditions
from boatyard.controllers.drivers import HostGone
from boatyard.controllers.engine.run import Waiting
from boatyard.controllers.insides import Inside
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.controllers.world import World
from boatyard.errors import BoatyardError, NeedsPerson
from boatyard.kube.kinds import NAMESPACE
from boatyard_drivers.protocol import DriverError, Power, Stage

DRAIN_REVIEW = timedelta(seconds=1)
EVICTIONS_AT_ONCE = 500


async def terminate(run: ClaimRun) -> None:
    await _respect_protection(run)
    if not _machine_is_wanted(run):
        inside = await _live_cluster(run)
        if inside:
            await _drain(run, inside)
        await destroy(run.world, run.spec.host, run.spec.machine_id, run.spec.identity)
        if inside:
            with suppress(BoatyardError):  # The Cluster's loop removes a Node that has no machine.
                await inside.workload.delete_node(run.claim.node_name)
    await run.save()
    await run.world.claims.set_finalizer(run.claim, held=False)


async def destroy(world: World, host: str, machine_id: str, identity: str) -> None:
    """If the Host was deleted by force, its machines are out of reach, and must not hold anything up."""
    with suppress(HostGone):
        driver = world.drivers[host].driver
        machine = await driver.get(machine_id)
        if machine is None or (machine.installation, machine.cluster) != (world.installation, identity):
            return
        with suppress(DriverError, OSError):  # A full disk must not stand in the way of freeing it.
            await driver.mark(machine_id, Stage.RELEASED)
        await driver.destroy(machine_id)
        if await driver.get(machine_id):
            raise BoatyardError(f"The machine {machine_id} is still there after it was destroyed.")


def _machine_is_wanted(run: ClaimRun) -> bool:
    """A control plane's machine belongs to its Cluster, which destroys it when it goes itself."""
    world, spec = run.world, run.spec
    return (
        spec.machine_id in world.clusters_by_machine
        or world.belongs_elsewhere(spec.identity, run.claim.cluster)
        or any(not claim.deleting for claim in world.claims_by_machine[spec.machine_id])
    )


async def _respect_protection(run: ClaimRun) -> None:
    """Deleting a namespace deletes the claims in it, although its protected Cluster refuses to go."""
    cluster = run.world.cluster_of(run.claim)
    if cluster and not cluster.deleting and annotations.read(cluster.metadata.annotations).protected:
        namespace = await run.world.client.get(NAMESPACE, cluster.metadata.namespace or "")
        if namespace and "deletionTimestamp" in namespace["metadata"]:
            raise NeedsPerson(
                "Protected",
                "The namespace is being deleted, but this Cluster is protected, so its machines are kept. "
                "Save what you need, then remove its boatyard.dev/protect annotation.",
            )


async def _live_cluster(run: ClaimRun) -> Inside | None:
    """Nothing is drained in a cluster that is asleep or going too. An API that is away is waited for."""
    cluster = run.world.cluster_of(run.claim)
    control_plane = run.world.control_plane_of(cluster) if cluster and not cluster.deleting else None
    if control_plane is None or control_plane.deleting or control_plane.spec.power is not Power.RUNNING:
        return None
    with suppress(NeedsPerson):
        if inside := await run.world.insides.of(control_plane):
            return inside
        if run.status.holds(conditions.INITIALIZED) and run.now < _deadline(run):
            run.review_at(run.now + DRAIN_REVIEW)
            raise Waiting("Draining", "Waiting for the cluster's API, to drain the node.")
    return None


def _deadline(run: ClaimRun) -> datetime:
    return (run.claim.metadata.deletion_timestamp or run.now) + run.world.timings.drain_timeout


async def _drain(run: ClaimRun, inside: Inside) -> None:
    name, workload = run.claim.node_name, inside.workload
    node = inside.seen.nodes.get(name)
    if node is None or not node.ready:
        return  # Its pods would never be seen to end.
    deadline = _deadline(run)
    if run.now >= deadline:
        run.event("DrainTimeout", f"The node {name} goes although its pods have not all left.", warning=True)
        return
    await workload.cordon(name)
    staying = [pod for pod in await workload.pods_on(name) if "deletionTimestamp" not in pod["metadata"]]
    del staying[EVICTIONS_AT_ONCE:]
    evicted = await asyncio.gather(*map(workload.evict, staying))
    if await workload.pods_on(name):
        guarded = [pod["metadata"]["name"] for pod, gone in zip(staying, evicted, strict=True) if not gone]
        cause = f" A PodDisruptionBudget holds {', '.join(guarded[:3])}." if guarded else ""
        run.review_at(run.now + DRAIN_REVIEW)
        raise Waiting("Draining", f"Draining, until {deadline:%H:%M:%S} UTC at the latest.{cause}")
