"""Which Host a machine goes to. Nothing here awaits, so what it finds is still true when it is held."""

from collections.abc import Sequence

from boatyard.api import conditions
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.nodeclaim import NodeClaimSpec
from boatyard.controllers.engine.run import Waiting
from boatyard.controllers.world import World
from boatyard.errors import NeedsPerson
from boatyard.policy import capacity
from boatyard.policy.capacity import Load

NO_ROOM = "NoRoom"


def takes_machines(world: World, host: Host) -> bool:
    closed = host.deleting or host.spec.parked or host.spec.unschedulable or host.lost
    return host.settled and not closed and host.metadata.name in world.drivers.reports


def hosts_for(world: World, cluster: Cluster) -> list[Host]:
    """The emptiest first."""
    serving = [host for host in world.hosts if capacity.serves(host, cluster)]
    if cluster.warm_pool:
        serving = [host for host in serving if not _has_few_places(world, host)]
    if usable := [host for host in serving if takes_machines(world, host)]:
        return sorted(usable, key=lambda host: (_fullness(world, host), host.key))
    world.awaiting_room.add(cluster.key)
    stalls = [host.status.condition(conditions.STALLED) for host in serving]
    if serving and all(stalls):
        raise NeedsPerson("HostUnfit", " ".join(why.message for why in stalls if why))
    if serving:
        raise Waiting(
            "NoHost", "Waiting for a Host that is ready, schedulable and not parked. See kubectl get hosts."
        )
    raise Waiting(
        "NoHost",
        "Waiting for a Host that matches hostSelector and allows this namespace. "
        "One that is not Isolated allows only its allowedNamespaces, or default.",
    )


def place(world: World, cluster: Cluster, specs: Sequence[NodeClaimSpec], home: Host) -> list[NodeClaimSpec]:
    """Gives a Host to each spec that has none: `home`, which is the control plane's, while it has room."""
    placed = [spec for spec in specs if spec.host]
    if lack := _lack(world, cluster, placed):
        raise _no_room(world, cluster, lack)
    for spec in (spec for spec in specs if not spec.host):
        hosts = [host for host in hosts_for(world, cluster) if _can_join(world, spec, host, home)]
        lacks = []
        for host in sorted(hosts, key=lambda host: host.key != home.key):
            candidate = spec.model_copy(update={"host": host.metadata.name})
            if (lack := _lack(world, cluster, [*placed, candidate])) is None:
                placed.append(candidate)
                break
            lacks.append(lack)
        else:
            raise _no_room(world, cluster, " ".join(lacks[:3]) or _NO_COMPANY.format(home.metadata.name))
    return placed


def place_cluster(world: World, cluster: Cluster, specs: Sequence[NodeClaimSpec]) -> list[NodeClaimSpec]:
    """For a cluster with no machine yet."""
    refusals = []
    for home in hosts_for(world, cluster):
        try:
            return place(world, cluster, specs, home)
        except Waiting as refusal:
            refusals.append(refusal)
    raise refusals[0]


_NO_COMPANY = 'The Host "{}" takes no more machines, and a cluster spans only Hosts that have an address.'


def _has_few_places(world: World, host: Host) -> bool:
    report = world.drivers.reports.get(host.metadata.name)
    return report is not None and report.most_machines is not None


def _can_join(world: World, spec: NodeClaimSpec, host: Host, home: Host) -> bool:
    if host.key == home.key:
        return True
    reachable = bool(spec.index and host.spec.address and home.spec.address)
    return reachable and type(world.drivers[host.key.name].guests) is type(
        world.drivers[home.key.name].guests
    )


def _lack(world: World, cluster: Cluster, specs: Sequence[NodeClaimSpec]) -> str | None:
    for name, extra in world.ledger.extra(cluster, specs).items():
        if extra == Load():
            continue
        report = world.drivers.reports.get(name)
        if report is None:
            return f'The Host "{name}" has not answered yet.'
        host, saves = world.drivers.host(name), world.drivers.capabilities[name].save
        if shortage := capacity.shortage(host, report, world.ledger.load(name), extra, saves=saves):
            return f'The Host "{name}" lacks {shortage}.'
    return None


def _no_room(world: World, cluster: Cluster, cause: str) -> Waiting:
    world.awaiting_room.add(cluster.key)
    return Waiting(
        NO_ROOM, f"{cause} This goes ahead once there is room: stop another cluster, or ask for less."
    )


def _fullness(world: World, host: Host) -> float:
    most = capacity.limits(host, world.drivers.reports[host.metadata.name])
    return world.ledger.load(host.metadata.name).expected.memory / max(most.memory, 1)
