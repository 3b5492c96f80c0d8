"""Hands a spare to a new Cluster. One guarded write, of a label, settles who gets it."""

from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.controllers import placement
from boatyard.controllers.cluster import admission, specs
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.run import Waiting
from boatyard.kube.client import Conflict, NotFound
from boatyard.policy import capacity, spares
from boatyard_drivers.protocol import Power


async def take_spare(run: ClusterRun) -> Cluster | None:
    world, uid = run.world, run.cluster.metadata.uid
    if already := world.spares_by_taker[uid]:
        return already[0]
    if run.cluster.warm_pool or run.power is not Power.RUNNING:
        return None
    for key in [spare.key for pool in world.warm_pools for spare in world.spares_by_pool[pool.metadata.name]]:
        spare = world.clusters.get(key)
        if spare is None or not await _suits(run, spare) or not _hold_room(run, spare):
            continue
        guard = {"resourceVersion": spare.metadata.resource_version, "labels": {names.TAKEN_BY_LABEL: uid}}
        try:
            await world.clusters.patch(spare, {"metadata": guard})
        except (Conflict, NotFound):
            continue
        return spare
    return None


async def _suits(run: ClusterRun, spare: Cluster) -> bool:
    if not spares.is_ready(spare):
        return False
    host = run.world.hosts.get(Key(None, spare.status.host or ""))
    if not host or not placement.takes_machines(run.world, host) or not capacity.serves(host, run.cluster):
        return False
    guests = run.world.drivers[host.metadata.name].guests
    return spares.has_shape(spare, run.spec, await guests.resolve(run.spec.kubernetes_version))


def _hold_room(run: ClusterRun, spare: Cluster) -> bool:
    """No spare is taken by a cluster that could not run it."""
    control_plane, *workers = specs.for_new_cluster(run)
    admission.check_quota(run, [control_plane, *workers])
    home = run.world.drivers.host(spare.status.host or "")
    wanted = [control_plane.model_copy(update={"host": home.metadata.name}), *workers]
    try:
        run.world.ledger.hold(run.cluster, placement.place(run.world, run.cluster, wanted, home))
    except Waiting:
        return False
    return True
