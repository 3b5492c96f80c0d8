"""Saves the spares that are finished, and discards those that are of no more use."""

from datetime import datetime, timedelta

from boatyard import pki
from boatyard.api import conditions
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.warmpool import WarmPool
from boatyard.controllers.engine.run import Run
from boatyard.controllers.world import World
from boatyard.policy import spares
from boatyard_drivers.protocol import Power

LONGEST_SETTLING = timedelta(seconds=30)
SHELF_LIFE = pki.LIFETIME - pki.RENEW_BEFORE - timedelta(days=30)
"""Its taker gets a month before its certificates are renewed."""


def in_stock(world: World, pool: WarmPool) -> list[Cluster]:
    """The ready ones come first."""
    members = world.spares_by_pool[pool.metadata.name]
    untaken = [spare for spare in members if not spare.deleting and not spare.taken_by]
    return sorted(untaken, key=lambda spare: (not spares.is_ready(spare), spare.key))


async def tend(world: World, run: Run[WarmPool]) -> None:
    pool = run.resource
    for position, spare in enumerate(in_stock(world, pool)):
        created = spare.metadata.creation_timestamp or run.now
        unwanted = position >= pool.spec.size or run.has_passed(created + SHELF_LIFE)
        if unwanted or await _is_outdated(world, run, spare):
            await world.clusters.delete(spare)
        elif stalled := spare.status.condition(conditions.STALLED):
            run.stall(stalled.reason, f"The spare {spare.key}: {stalled.message}")
        elif spare.settled and spare.spec.power is spare.status.power is Power.RUNNING:
            await _save_once_calm(world, run, spare, created)


async def _save_once_calm(world: World, run: Run[WarmPool], spare: Cluster, created: datetime) -> None:
    """A new cluster stays busy after it is Ready, and longer on a slow host. Its taker is spared that."""
    ready = spare.status.condition(conditions.READY)
    ready_at = ready.last_transition_time if ready else run.now
    if not run.has_passed(ready_at + min((ready_at - created) / 3, LONGEST_SETTLING)):
        return
    run.resource.status.build_seconds = int((ready_at - created).total_seconds())
    await world.clusters.patch(spare, {"spec": {"power": Power.STOPPED}})


async def _is_outdated(world: World, run: Run[WarmPool], spare: Cluster) -> bool:
    template = run.resource.spec.template
    if spare.status.host is None:
        return spare.spec.kubernetes_version != template.kubernetes_version
    host = world.hosts.get(Key(None, spare.status.host))
    if host is None or host.lost or host.deleting:
        return True
    guests = world.drivers[spare.status.host].guests
    version = await guests.resolve(template.kubernetes_version)
    if not spares.has_shape(spare, template, version):
        return True
    claim = world.control_plane_of(spare)
    if claim is None or not spares.is_ready(spare):
        return False
    return claim.status.image != (await guests.prepare(version, run.progress("BuildingImage"))).image
