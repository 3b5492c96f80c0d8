from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from boatyard import pki
from boatyard.api.mounts import Mount
from boatyard.bootstrap.protocol import NodePlan, Peer, Progress, PullSettings
from boatyard.bootstrap.simulated import state
from boatyard.errors import NeedsPerson
from boatyard.images import archive
from boatyard_drivers.sim.driver import SimDriver


class SimulatedBootstrapper:
    def __init__(self, driver: SimDriver, control_plane: str) -> None:
        self._cluster = driver, control_plane

    def seed(self, node: NodePlan) -> Mapping[str, str]:
        return {}

    async def install(self, node: NodePlan, peers: Sequence[Peer], progress: Progress) -> None:
        with state.edit(*self._cluster) as contents:
            contents.nodes[node.name] = state.Node(
                provider_id=node.provider_id,
                version=node.release.version,
                labels=dict(node.labels),
                taints=list(node.taints),
                ready=not (node.index and "join" in contents.refuses),
            )
        if node.index:
            self._attempt("join")  # Halfway: a real worker's Node is made first too.

    async def resume(self, node: NodePlan, clock_moved: int | None = None) -> None:
        """A pretend guest has no clock."""

    async def set_peers(self, node: NodePlan, peers: Sequence[Peer]) -> None:
        """Nor a network."""

    async def set_mounts(self, node: NodePlan, mounts: Sequence[Mount]) -> None:
        """Nor a file system."""

    async def set_pulls(self, node: NodePlan, settings: PullSettings) -> None:
        with state.edit(*self._cluster) as contents:
            contents.pulls[node.name] = settings

    async def load_images(self, node: NodePlan, archives: Sequence[Path]) -> None:
        for file in archives:
            with file.open("rb") as opened, state.edit(*self._cluster) as contents:
                contents.images += [name for image in archive.read(opened, str(file)) for name in image.names]

    async def copy_images(self, node: NodePlan) -> None:
        self._attempt("copy")

    async def renew_certificates(self, node: NodePlan) -> datetime:
        return datetime.now(UTC) + pki.LIFETIME

    async def configure(self, node: NodePlan) -> None:
        self._attempt("configure")

    async def upgrade(self, node: NodePlan, progress: Progress) -> None:
        self._attempt("upgrade")
        with state.edit(*self._cluster) as contents:
            contents.nodes[node.name].version = node.release.version

    def _attempt(self, operation: str) -> None:
        if operation in state.read(*self._cluster).refuses:
            raise NeedsPerson("SimulatedFault", f"The simulated cluster was told to refuse this {operation}.")
