"""Which mounts a Cluster gets, and on which machines. The files are those of its control plane's Host."""

from boatyard.api.cluster import Cluster
from boatyard.api.mounts import Mount
from boatyard.api.nodeclaim import NodeClaim
from boatyard.controllers.digest import digest
from boatyard.controllers.world import World
from boatyard.policy import mounts as policy
from boatyard_drivers.protocol import Power


def elsewhere(host: str) -> str:
    return f'The Host "{host}" is not the computer that runs the controller, so its files cannot be served.'


def refusal(world: World, cluster: Cluster, mount: Mount) -> str | None:
    host = cluster.status.host or ""
    if not world.drivers[host].driver.capabilities.local:
        return f"{elsewhere(host)} Use `boatyard cp` in place of a mount."
    offered = world.drivers.host(host).spec.mount_roots or ()
    return policy.refusal(mount, cluster.metadata.namespace or "", host, offered)


def granted(world: World, cluster: Cluster) -> list[Mount]:
    return [mount for mount in cluster.spec.mounts or () if not refusal(world, cluster, mount)]


def roots(world: World, cluster: Cluster, mount: Mount) -> tuple[str, ...]:
    offered = world.drivers.host(cluster.status.host or "").spec.mount_roots or ()
    return policy.usable_roots(mount, cluster.metadata.namespace or "", offered)


def wanted(world: World, cluster: Cluster) -> dict[str, tuple[NodeClaim, Mount]]:
    """By a name that changes with what is served, so that no outcome is taken for a later request's."""
    mounts = granted(world, cluster)
    return {
        digest(claim.spec.machine_id, mount.body()): (claim, mount)
        for claim in world.claims_of(cluster)
        if claim.spec.power is not Power.STOPPED and claim.status.power in (Power.RUNNING, Power.PAUSED)
        for mount in mounts
    }


def guest_digest(mounts: list[Mount]) -> str | None:
    """What a claim's status says once its guest has these."""
    return digest(sorted((mount.guest_path, bool(mount.read_only)) for mount in mounts)) if mounts else None
