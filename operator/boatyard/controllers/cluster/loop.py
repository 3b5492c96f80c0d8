import asyncio
from collections.abc import Awaitable, Callable

from boatyard.api import conditions, names
from boatyard.api.base import Stored
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.nodeclaim import NodeClaim
from boatyard.api.stock import Secret
from boatyard.controllers.apps import contents
from boatyard.controllers.cluster import (
    autoscale,
    changes,
    endpoint,
    identity,
    kubeconfig,
    machines,
    mounts,
    pools,
    pulls,
    repair,
    report,
    schedule,
    shortages,
    terminate,
)
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.run import drive, for_each, same_request
from boatyard.controllers.world import World
from boatyard.errors import BoatyardError
from boatyard.tasks import spawn
from boatyard_drivers.protocol import Power

STEP_SECONDS = 60
SUSPENDED = "The boatyard.dev/suspend annotation is set. Nothing is changed or deleted until it is removed."


async def _steps(run: ClusterRun) -> None:
    conditions.drop(run.status, conditions.SUSPENDED)
    if run.cluster.deleting:
        await terminate.terminate(run)
        return
    await run.world.clusters.set_finalizer(run.cluster, held=True)
    run.status.waiting_for = None
    schedule.check_annotations(run)
    await run.step(_look_inside(run))
    await schedule.decide_power(run)
    await run.step(schedule.expire(run))
    pools.set_sizes(run)
    if await run.step(identity.establish(run)):
        await _converge(run)
    await run.step(mounts.check(run))
    shortages.report(run)
    pulls.report(run)
    report.report(run)


async def _look_inside(run: ClusterRun) -> None:
    run.inside = await run.world.insides.of(run.control_plane)


async def _converge(run: ClusterRun) -> None:
    powered = await run.step(machines.ensure_control_plane(run)) and await run.step(machines.set_power(run))
    # Nobody may hold a way into a spare.
    if not run.cluster.warm_pool and await run.step(endpoint.route(run)):
        await run.step(kubeconfig.publish(run))
    if run.power is not Power.RUNNING:
        changes.note_pending(run)
    elif powered:
        await run.step(changes.roll_out(run))
        for step in (
            repair.watch_control_plane,
            repair.replace_broken,
            autoscale.autoscale,
            pools.remove_workers,
            pools.add_workers,
            repair.remove_stale_nodes,
        ):
            await run.step(_in_time(step(run)))
    await run.step(contents.keep(run))


async def _in_time(step: Awaitable[None]) -> None:
    """These ask the cluster's own API, whose owner could otherwise put off a stop for ever."""
    try:
        async with asyncio.timeout(STEP_SECONDS):
            await step
    except TimeoutError:
        raise BoatyardError(f"Looking after the workers took more than {STEP_SECONDS} s.") from None


def wire(world: World) -> Callable[[], None]:
    loop = world.cluster_loop

    async def reconcile(cluster: Cluster) -> None:
        run = ClusterRun(world, cluster)
        if run.reading.suspended:
            run.status.phase, run.status.next_transition, run.status.delete_at = "Suspended", None, None
            schedule.check_annotations(run)
            run.condition(conditions.SUSPENDED, True, "Suspended", SUSPENDED)
            await run.save()
        elif cluster.taken_by and not cluster.deleting:
            if not terminate.awaits_taker(run):
                await world.clusters.delete(cluster)
        else:
            world.awaiting_room.discard(cluster.key)
            try:
                await run.perform(_steps(run))
            finally:
                world.ledger.release(cluster.key)

    def wake(clusters: list[Cluster]) -> None:
        for cluster in clusters:
            loop.wake(cluster.key)

    def room_may_be_free(changed: Stored, *_: object) -> None:
        wake(world.clusters_awaiting_quota[changed.metadata.namespace])

    def cluster_changed(cluster: Cluster, old: Cluster | None, new: Cluster | None) -> None:
        wake(world.spares_by_taker[cluster.metadata.uid])
        if new and new.status.waiting_for and not (old and old.status.waiting_for):
            loop.wake(new.key)  # Room may have come free before it was on the list of those that wait.

    def claim_changed(claim: NodeClaim, *_: object) -> None:
        loop.wake(claim.cluster)

    def host_changed(host: Host, old: Host | None, new: Host | None) -> None:
        if not (old and new and same_request(old, new) and old.settled == new.settled):
            wake(world.clusters_by_host[host.metadata.name])
            for claim in world.claims_by_host[host.metadata.name]:
                loop.wake(claim.cluster)
            world.offer_room()

    def secret_changed(secret: Secret, *_: object) -> None:
        wake_identity(secret.metadata.labels.get(names.IDENTITY_LABEL, ""))

    def wake_identity(identity: str) -> None:
        wake(world.clusters_by_identity[identity])

    def start() -> None:
        loop.start(for_each(world.clusters, reconcile))
        spawn(world.routes.follow(wake_identity))

    drive(world.clusters, loop)
    world.clusters.listen(cluster_changed)
    world.claims.listen(claim_changed)
    world.claims.listen(room_may_be_free)
    world.quotas.listen(room_may_be_free)
    world.hosts.listen(host_changed)
    world.secrets.listen(secret_changed)
    pulls.follow_secrets(world)
    world.insides.listen(loop.wake)
    return start
