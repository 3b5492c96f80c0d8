import asyncio
from collections.abc import Callable

from boatyard.api import annotations, conditions
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.nodeclaim import NodeClaim
from boatyard.controllers.engine.run import Note, drive, for_each, same_request
from boatyard.controllers.nodeclaim import (
    images,
    initialize,
    launch,
    maintain,
    network,
    power,
    register,
    terminate,
)
from boatyard.controllers.nodeclaim.mounts import set_mounts
from boatyard.controllers.nodeclaim.pulls import set_pulls
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.controllers.world import World
from boatyard.errors import NeedsPerson
from boatyard.tasks import spawn
from boatyard_drivers.protocol import Power

SUSPEND_CHECK_SECONDS = 2


async def _steps(run: ClaimRun) -> None:
    if run.claim.cluster in run.world.clusters.unreadable.values():
        raise NeedsPerson(
            "Unreadable", "Its Cluster cannot be read, so nothing is done. See that one's Events."
        )
    if run.claim.deleting:
        await terminate.terminate(run)
        return
    if run.cluster.deleting:
        run.wait("Deleting", "Its Cluster is being deleted.")
        return
    await run.world.claims.set_finalizer(run.claim, held=True)
    machine = await launch.launch(run)
    if machine is None or run.spec.power is not Power.RUNNING:
        register.stop_the_clock(run)
        if machine:
            await power.put_to_sleep(run, machine)
        run.ready = Note(str(run.status.power), "The machine is asleep, as asked.")
        return
    machine = await power.keep_running(run, machine)
    await run.step(set_mounts(run))  # Before a new node can be given a pod that needs them.
    await register.register(run, machine)
    await network.connect(run)
    await images.load_cached(run)
    await maintain.renew_certificates(run)
    if await run.step(maintain.upgrade(run)):
        await run.step(maintain.configure(run))
    await register.register_again_if_deleted(run)
    await maintain.label(run)
    await run.step(set_pulls(run))
    await run.step(images.copy_loaded(run))
    await initialize.await_readiness(run)


def _hands_off(cluster: Cluster | None) -> bool:
    return cluster is not None and annotations.read(cluster.metadata.annotations).suspended


def wire(world: World) -> Callable[[], None]:
    loop = world.claim_loop

    async def reconcile(claim: NodeClaim) -> None:
        cluster = world.cluster_of(claim)
        if not _hands_off(cluster) and (claim.deleting or not (cluster and cluster.taken_by)):
            run = ClaimRun(world, claim)
            await run.perform(_steps(run))

    def wake_claims_of(cluster: Key) -> None:
        for claim in world.claims_by_cluster[cluster]:
            loop.wake(claim.key)

    def claim_changed(claim: NodeClaim, old: NodeClaim | None, new: NodeClaim | None) -> None:
        if claim.is_control_plane and not (new and new.awake):
            world.insides.close(claim.cluster)
        if old and new and _overtakes_start(old, new):
            loop.interrupt(claim.key)
        if _shown_to_neighbours(old) != _shown_to_neighbours(new):
            for neighbour in world.claims_by_cluster[claim.cluster]:
                if neighbour.key != claim.key:
                    loop.wake(neighbour.key)

    def cluster_changed(cluster: Cluster, old: Cluster | None, new: Cluster | None) -> None:
        if not old or not new or _hands_off(old) != _hands_off(new) or old.deleting != new.deleting:
            wake_claims_of(cluster.key)

    def host_changed(host: Host, old: Host | None, new: Host | None) -> None:
        if not old or not new or not same_request(old, new) or old.settled != new.settled:
            for claim in world.claims_by_host[host.metadata.name]:
                loop.wake(claim.key)

    async def notice_suspends() -> None:
        slept = power.host_slept()
        while True:
            await asyncio.sleep(SUSPEND_CHECK_SECONDS)
            if slept != (slept := power.host_slept()):
                for claim in world.claims:
                    loop.wake(claim.key)

    drive(world.claims, loop)
    world.claims.listen(claim_changed)
    world.clusters.listen(cluster_changed)
    world.hosts.listen(host_changed)
    world.insides.listen(wake_claims_of)
    spawn(notice_suspends())
    return lambda: loop.start(for_each(world.claims, reconcile))


def _overtakes_start(old: NodeClaim, new: NodeClaim) -> bool:
    """An install, a copy or a guest that never answers must not keep a stop or a restart waiting."""
    status = old.status
    stocked = (
        status.holds(conditions.INITIALIZED) if old.is_control_plane else status.images == old.spec.images
    )
    finished = old.installed and old.awake and stocked
    starting = old.spec.power is Power.RUNNING and not finished
    return starting and (new.spec.power, new.spec.restart) != (old.spec.power, old.spec.restart)


def _shown_to_neighbours(claim: NodeClaim | None) -> object:
    if claim is None:
        return None
    return claim.status.mesh_endpoint, (claim.status.peers, claim.awake) if claim.is_control_plane else None
