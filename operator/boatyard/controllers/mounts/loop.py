"""Tells the gateway what to serve, for each identity.

It is a loop of its own so that nothing a cluster's owner can do, such as suspending the Cluster or stalling
its SSH server, delays the end of a mount whose root is withdrawn.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.nodeclaim import NodeClaim
from boatyard.bootstrap.keys import ssh_public_half
from boatyard.controllers.engine.loop import Loop
from boatyard.controllers.mounts import grants
from boatyard.controllers.world import World
from boatyard.errors import EXPECTED
from boatyard.gateway.mounts.protocol import Share
from boatyard.gateway.protocol import SshKeys
from boatyard.tasks import spawn

_ALL = Key(None, "")


def _shares(world: World, cluster: Cluster) -> dict[str, Share]:
    """What cannot be worked out is not served. The other loops report the cause."""
    shares = {}
    with suppress(*EXPECTED):
        keys = world.keyring[cluster.status.identity or ""]
        login = SshKeys(keys.ssh_client, ssh_public_half(keys.ssh_host))
        for name, (claim, mount) in grants.wanted(world, cluster).items():
            with suppress(*EXPECTED):
                shares[name] = Share(
                    directory=mount.host_path,
                    roots=grants.roots(world, cluster, mount),
                    writable=not mount.read_only,
                    driver=world.drivers.host(claim.spec.host).spec.driver,
                    settings=world.drivers[claim.spec.host].settings,
                    machine_id=claim.spec.machine_id,
                    keys=login,
                    guest_socket=mount.guest_socket,
                )
    return shares


def wire(world: World) -> Callable[[], None]:
    loop, gateway = Loop("Mounts"), world.routes.gateway

    def owner(identity: str) -> Cluster | None:
        return next((each for each in world.clusters_by_identity[identity] if each.spec.mounts), None)

    async def reconcile(key: Key) -> None:
        if key == _ALL:
            for identity in await gateway.sharing():
                world.mount_outcomes.setdefault(identity, {})
            wake(*world.mount_outcomes, *(cluster.status.identity for cluster in world.clusters))
            return
        cluster = owner(key.name)
        before = world.mount_outcomes.setdefault(key.name, {})
        outcomes = await gateway.share(key.name, _shares(world, cluster) if cluster else {})
        world.mount_outcomes[key.name] = outcomes
        if cluster is None:
            del world.mount_outcomes[key.name]
        elif outcomes != before:
            world.cluster_loop.wake(cluster.key)

    def wake(*identities: str | None) -> None:
        for identity in identities:
            if identity and (identity in world.mount_outcomes or owner(identity)):
                loop.wake(Key(None, identity))

    def wake_guests(clusters: Iterable[Cluster]) -> None:
        for cluster in clusters:
            for claim in world.claims_of(cluster):
                world.claim_loop.wake(claim.key)

    def cluster_changed(cluster: Cluster, old: Cluster | None, new: Cluster | None) -> None:
        wake(cluster.status.identity, old.status.identity if old else None)
        if old and new and old.spec.mounts != new.spec.mounts:
            wake_guests([new])

    def claim_changed(claim: NodeClaim, *_: object) -> None:
        wake(claim.spec.identity)

    def host_changed(host: Host, old: Host | None, new: Host | None) -> None:
        if not (old and new and old.spec == new.spec and old.lost == new.lost):
            wake(*world.mount_outcomes)
            wake_guests(each for each in world.clusters_by_host[host.metadata.name] if each.spec.mounts)

    async def follow_gateway() -> None:
        async for identity in gateway.events():
            if identity:
                wake(identity)
            else:
                loop.wake(_ALL)

    def start() -> None:
        loop.start(reconcile)
        spawn(follow_gateway())

    world.clusters.listen(cluster_changed)
    world.claims.listen(claim_changed)
    world.hosts.listen(host_changed)
    return start
