import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractContextManager

from boatyard.bootstrap.protocol import NodeState, Observation
from boatyard.bootstrap.simulated import state
from boatyard.errors import NeedsPerson
from boatyard.kube.client import Client
from boatyard.kube.kinds import Object
from boatyard_drivers.protocol import DriverError
from boatyard_drivers.sim.driver import SimDriver

Edits = Callable[[str], AbstractContextManager[asyncio.Event]]


class SimulatedWorkload:
    def __init__(self, driver: SimDriver, control_plane: str, edits: Edits) -> None:
        self._cluster = driver, control_plane
        self._edits = edits

    async def observe(self) -> AsyncIterator[Observation]:
        with self._edits(self._cluster[1]) as edited:
            while True:
                edited.clear()
                yield self._observation()
                await edited.wait()

    async def pods_on(self, node: str) -> Sequence[Object]:
        nodes = state.read(*self._cluster).nodes
        return nodes[node].pods if node in nodes else []

    async def nodes_with_data(self) -> frozenset[str]:
        return frozenset(name for name, node in state.read(*self._cluster).nodes.items() if node.holds_data)

    async def cordon(self, node: str, cordoned: bool = True) -> None:
        with state.edit(*self._cluster) as contents:
            if node in contents.nodes:
                contents.nodes[node].cordoned = cordoned

    async def evict(self, pod: Object) -> bool:
        with state.edit(*self._cluster) as contents:
            for node in contents.nodes.values():
                if pod in node.pods and not node.guards_pods:
                    node.pods.remove(pod)
            return all(pod not in node.pods for node in contents.nodes.values())

    async def label(
        self, node: str, labels: Mapping[str, str], taints: Sequence[Object], former_taints: Sequence[Object]
    ) -> None:
        with state.edit(*self._cluster) as contents:
            contents.nodes[node].labels, contents.nodes[node].taints = dict(labels), list(taints)

    async def delete_node(self, node: str) -> None:
        with state.edit(*self._cluster) as contents:
            contents.nodes.pop(node, None)

    def api(self) -> Client:
        raise NeedsPerson("Simulated", "A simulated cluster has no API. Use a Cluster on a real Host.")

    async def close(self) -> None:
        """It holds nothing."""

    def _observation(self) -> Observation:
        try:
            contents = state.read(*self._cluster)
        except (DriverError, OSError):
            return Observation(api=False)
        nodes = {
            name: NodeState(
                ready=node.ready, provider_id=node.provider_id, allocatable={}, pressures=node.pressures
            )
            for name, node in contents.nodes.items()
        }
        return Observation(
            api=bool(nodes),
            dns=bool(nodes),
            nodes=nodes,
            unschedulable=contents.unschedulable,
            kills=contents.kills,
        )
