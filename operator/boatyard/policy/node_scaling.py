"""How many workers the waiting pods call for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from boatyard.api.cluster import NodePool
from boatyard.api.quantity import MI
from boatyard.policy import pods, scheduling
from boatyard.policy.scheduling import Object

PODS_PER_NODE = 110
_PLATFORM = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}


@dataclass(frozen=True)
class Worker:
    """A node of an autoscaled pool, or one on its way."""

    name: str
    pool: NodePool
    pods: Sequence[Object] = ()
    allocatable: Mapping[str, str] | None = None
    """Known once it is ready."""


@dataclass(frozen=True)
class Growth:
    added: Mapping[str, int]
    """By pool."""
    wanted: frozenset[str]
    """Workers with room for a waiting pod. Keeping them stops a pod that no node helps from making churn."""


@dataclass
class _Room:
    worker: Worker
    free: pods.Resources
    empty: bool
    wanted: bool = field(default=False, init=False)

    def take(self, spec: Object, needs: pods.Resources) -> bool:
        pool = self.worker.pool
        labels = _PLATFORM | {"kubernetes.io/hostname": self.worker.name} | pool.node_labels
        if (
            any(amount > self.free.get(name, 0) for name, amount in needs.items())
            or (not self.empty and scheduling.avoids_neighbours(spec))
            or not scheduling.admits(labels, pool.taints or (), spec)
        ):
            return False
        self.spend(needs)
        self.empty, self.wanted = False, True
        return True

    def spend(self, needs: pods.Resources) -> None:
        self.free = {name: amount - needs.get(name, 0) for name, amount in self.free.items()}


def grow(pools: Sequence[NodePool], workers: Sequence[Worker], waiting: Sequence[Object]) -> Growth:
    """First fit, largest pod first, and a new node from the pool with the smallest that will do."""
    rooms = [_room(worker) for worker in workers]
    known = {worker.pool.name: worker.allocatable for worker in workers if worker.allocatable}
    sizes = Counter(worker.pool.name for worker in workers)
    placed = {pod["metadata"]["uid"] for worker in workers for pod in worker.pods}
    asks = [(pod["spec"], _needs(pod)) for pod in waiting if pod["metadata"]["uid"] not in placed]
    asks.sort(key=lambda ask: (ask[1].get("cpu", 0), ask[1].get("memory", 0)), reverse=True)
    pools = sorted(pools, key=lambda pool: (pool.size.memory, pool.cpus))
    added: Counter[str] = Counter()
    for spec, needs in asks:
        if any(room.take(spec, needs) for room in rooms):
            continue
        for pool in (pool for pool in pools if sizes[pool.name] + added[pool.name] < pool.bounds[1]):
            room = _room(Worker("", pool, allocatable=known.get(pool.name)))
            if room.take(spec, needs):
                rooms.append(room)
                added[pool.name] += 1
                break
    return Growth(added, frozenset(room.worker.name for room in rooms if room.wanted))


def _needs(pod: Object) -> pods.Resources:
    return pods.total(pod["spec"], "requests") | {"pods": Fraction(1)}


def _room(worker: Worker) -> _Room:
    room = _Room(worker, pods.read(worker.allocatable) or _estimate(worker.pool), empty=not worker.pods)
    for pod in worker.pods:
        room.spend(_needs(pod))
    return room


def _estimate(pool: NodePool) -> pods.Resources:
    """What is left of a machine after the kernel's share and the kubelet's eviction margins."""
    return {
        "cpu": Fraction(pool.cpus),
        "memory": pool.size.memory * Fraction(98, 100) - 150 * MI,
        "ephemeral-storage": pool.size.disk * Fraction(85, 100),
        "pods": Fraction(PODS_PER_NODE),
    }
