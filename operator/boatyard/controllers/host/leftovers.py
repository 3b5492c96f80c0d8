"""Removes the keys and the route of a cluster that went by force, or was never recorded."""

import logging
from collections.abc import Callable
from datetime import timedelta

from boatyard.api.base import Key, Stored
from boatyard.controllers.engine.loop import Loop, now
from boatyard.controllers.world import World

log = logging.getLogger(__name__)
EVERYTHING = Key(None, "all")
GATHER = timedelta(seconds=1)
REVIEW = timedelta(seconds=10)


def wire(world: World) -> Callable[[], None]:
    loop = Loop("Leftovers")

    def unowned(identities: set[str]) -> set[str]:
        claimed = {claim.spec.identity for claim in world.claims}
        return {each for each in identities - claimed if each not in world.clusters_by_identity}

    async def sweep(key: Key) -> None:
        secrets = world.keyring.secrets()
        suspects = unowned(secrets.keys() | await world.routes.gateway.identities())
        if not suspects:
            return
        loop.wake_at(key, now() + min(REVIEW, world.timings.leak_grace))
        oldest = now() - world.timings.leak_grace
        suspects -= {
            each
            for each, secret in secrets.items()
            if (secret.metadata.creation_timestamp or oldest) > oldest
        }
        if not suspects:
            return
        # Keys outlive the last machine that they open, be it an orphan.
        for host in (each for each in world.hosts if not each.lost):
            suspects -= {machine.cluster for machine in await world.drivers[host.metadata.name].driver.list()}
        if suspects:
            await world.confirm_owners()
        for identity in unowned(suspects):
            await world.routes.remove(identity)
            await world.keyring.delete(identity)
            log.info("Removed the keys and the endpoint of %s, which no Cluster names", identity)

    def changed(_: Stored, old: Stored | None, new: Stored | None) -> None:
        if not old or not new:
            loop.wake_at(EVERYTHING, now() + GATHER)

    world.clusters.listen(changed)
    world.claims.listen(changed)
    world.secrets.listen(changed)
    loop.wake(EVERYTHING)
    return lambda: loop.start(sweep)
