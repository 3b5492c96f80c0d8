"""Makes one spare at a time, when nobody is waiting for a cluster and the host has room."""

from datetime import timedelta

from boatyard.api import conditions, names, quantity
from boatyard.api.cluster import Cluster
from boatyard.api.warmpool import WarmPool
from boatyard.controllers.engine.events import reference
from boatyard.controllers.engine.run import Run, Waiting
from boatyard.controllers.placement import hosts_for
from boatyard.controllers.warmpool.stock import in_stock
from boatyard.controllers.world import World
from boatyard.policy import spares

LONGEST_QUIET = timedelta(minutes=1)
ROOM_REVIEW = timedelta(minutes=1)
MEMORY_RESERVE = 2 * quantity.GI
DISK_RESERVE = 10 * quantity.GI


async def refill(world: World, run: Run[WarmPool]) -> None:
    pool = run.resource
    stock = in_stock(world, pool)
    if not all(map(spares.is_ready, stock)):
        raise Waiting("Filling", "Making a spare.")
    if len(stock) >= pool.spec.size:
        return
    _give_way(world, run)
    metadata = {
        "generateName": f"{pool.metadata.name}-",
        "namespace": names.SYSTEM_NAMESPACE,
        "labels": {names.WARM_POOL_LABEL: pool.metadata.name},
        "ownerReferences": [reference(pool)],
    }
    spec = pool.spec.template.body()
    run.review_at(run.now + ROOM_REVIEW)
    _check_room(world, run, Cluster.model_validate({"metadata": metadata | {"name": ""}, "spec": spec}))
    await world.clusters.create({"metadata": metadata, "spec": spec})
    raise Waiting("Filling", "Making a spare.")


def _give_way(world: World, run: Run[WarmPool]) -> None:
    """People's own clusters come first, and so do the first things that they deploy."""

    def wanted(phase: str) -> list[Cluster]:
        return [cluster for cluster in world.clusters_by_phase[phase] if not cluster.warm_pool]

    pool = run.resource
    running = [
        (each, since) for each in wanted("Running") if (since := each.status.condition(conditions.READY))
    ]
    if pool.status.build_seconds is None and pool.spec.after_first_cluster:
        if not running:
            raise Waiting("AwaitingFirstCluster", "No spare is made until the first Cluster is up.")
        first, ready = running[0]
        took = ready.last_transition_time - (first.metadata.creation_timestamp or run.now)
        pool.status.build_seconds = int(took.total_seconds())

    # One that never comes up must not keep everyone from having spares.
    patience = world.timings.registration_timeout
    ends = [(each.metadata.creation_timestamp or run.now) + patience for each in wanted("Creating")]
    creating = not run.has_passed(max(ends, default=run.now))
    if creating or any(spare.taken_by for spare in world.spares_by_pool[pool.metadata.name]):
        raise Waiting("GivingWay", "Waiting until the Clusters that are being made are up.")
    quiet = min(timedelta(seconds=pool.status.build_seconds or 0), LONGEST_QUIET)
    if not run.has_passed(max((ready.last_transition_time + quiet for _, ready in running), default=run.now)):
        raise Waiting("GivingWay", "Waiting a little, so as not to slow a cluster that has just started.")


def _check_room(world: World, run: Run[WarmPool], spare: Cluster) -> None:
    """Beyond what is booked: a laptop has other uses for its memory and disk."""
    name = hosts_for(world, spare)[0].metadata.name
    report, memory = world.drivers.reports[name], spare.spec.control_plane.size.memory
    if report.free_memory < memory + MEMORY_RESERVE or report.free_disk < memory + DISK_RESERVE:
        raise Waiting("NoRoom", f'The Host "{name}" has too little free memory or disk for a spare.')
