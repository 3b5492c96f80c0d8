"""The two ways in which controllers reach a guest. Each has a real and a simulated form."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from boatyard.api.mounts import Mount
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.kube.client import Client
from boatyard.kube.kinds import Object
from boatyard.policy.shortages import Kill
from boatyard_drivers.protocol import Driver

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Guest:
    """A machine, and the way to it."""

    driver: Driver
    machine_id: str


@dataclass(frozen=True, kw_only=True)
class Release:
    version: str
    """In full: `1.34.3`."""
    image: str
    """The digest of a node image that holds it."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What may change on a live node."""

    extra_args: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By component (apiServer, controllerManager, scheduler, etcd, kubelet, kubeProxy); no leading dashes."""
    feature_gates: Mapping[str, bool] = field(default_factory=dict)
    host_ports: Sequence[int] = ()
    """The only TCP ports of the host's loopback that the guest and its pods may reach."""


@dataclass(frozen=True, kw_only=True)
class PullSettings:
    """How a node reaches registries. In a URL, localhost is the host."""

    mirrors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    insecure: Sequence[str] = ()
    proxies: Mapping[str, str] = field(default_factory=dict)
    """By the scheme that each is for."""
    no_proxy: Sequence[str] = ()
    login: tuple[str, str] | None = field(default=None, repr=False)
    authorities: str = ""
    """In PEM."""


@dataclass(frozen=True, kw_only=True)
class NodePlan:
    guest: Guest
    name: str
    index: int
    """0 is the control plane. It fixes the node's address and pod range."""
    provider_id: str
    release: Release
    settings: Settings
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Object] = ()


@dataclass(frozen=True, kw_only=True)
class Peer:
    machine_id: str
    index: int
    endpoint: str


class Bootstrapper(Protocol):
    """Puts one cluster's Kubernetes on machines. Every call may be cut short and made again.

    Calls wait for a guest that is still booting. Failures are BoatyardErrors, or NeedsPerson.
    """

    def seed(self, node: NodePlan) -> Mapping[str, str]:
        """The files that let the other calls in, for `MachineRequest.seed`."""

    async def install(self, node: NodePlan, peers: Sequence[Peer], progress: Progress) -> None:
        """Starts the control plane, or joins a worker. Returns once the Node exists, with labels and taints.

        The control plane already has a worker as its peer. A Node that was deleted is registered again.
        """

    async def resume(self, node: NodePlan, clock_moved: int | None = None) -> None:
        """After each boot, restore and unpause of an installed node: sets its clock, and what that upsets.

        `clock_moved` is `Machine.clock_moved`: the driver has set the clock already.
        """

    async def set_peers(self, node: NodePlan, peers: Sequence[Peer]) -> None:
        """Makes these the only other machines on the node's network, at once and after a reboot."""

    async def set_mounts(self, node: NodePlan, mounts: Sequence[Mount]) -> None:
        """Makes these the node's only mount points, at once and after a reboot. The gateway serves them."""

    async def set_pulls(self, node: NodePlan, settings: PullSettings) -> None:
        """Before or after the install. Pods keep running."""

    async def load_images(self, node: NodePlan, archives: Sequence[Path]) -> None:
        """Gives the control plane the images whose names have not been loaded into it."""

    async def copy_images(self, node: NodePlan) -> None:
        """Gives a worker the control plane's loaded images, and takes away those that it no longer has."""

    async def renew_certificates(self, node: NodePlan) -> datetime:
        """Gives the node new certificates, whether or not the old ones still work. Returns their expiry."""

    async def configure(self, node: NodePlan) -> None:
        """Applies `node.settings`. If a component refuses them, puts the old ones back: NeedsPerson."""

    async def upgrade(self, node: NodePlan, progress: Progress) -> None:
        """Moves the node to `node.release` in place. If that fails, puts it back as it was: NeedsPerson."""


@dataclass(frozen=True, kw_only=True)
class NodeState:
    ready: bool
    """Its kubelet says so, and has since the machine last booted."""
    provider_id: str
    allocatable: Mapping[str, str]
    pressures: frozenset[str] = frozenset()
    """Those of its conditions that hold, such as DiskPressure."""


@dataclass(frozen=True, kw_only=True)
class Observation:
    api: bool
    """The API answers. If not, nothing else here is known."""
    trouble: str = ""
    """Why the API cannot be watched, if it is not merely silent."""
    dns: bool = False
    """Cluster DNS has a ready endpoint, and has answered a query at its Service address."""
    nodes: Mapping[str, NodeState] = field(default_factory=dict)
    unschedulable: Sequence[Object] = ()
    """The pods that the scheduler has found no node for."""
    kills: Sequence[Kill] | None = None
    """Oldest first. None until they have been looked for."""


class Workload(Protocol):
    """The inside of one cluster. Failures are BoatyardErrors."""

    def observe(self) -> AsyncIterator[Observation]:
        """What is true now, then each change, for ever. It never raises: a dead API is `api=False`."""

    async def pods_on(self, node: str) -> Sequence[Object]:
        """The pods that a drain must move: not finished, not static, not of a DaemonSet."""

    async def nodes_with_data(self) -> frozenset[str]:
        """The nodes that hold a volume which is bound, or retained."""

    async def cordon(self, node: str, cordoned: bool = True) -> None: ...

    async def evict(self, pod: Object) -> bool:
        """False if a PodDisruptionBudget forbids it now."""

    async def label(
        self, node: str, labels: Mapping[str, str], taints: Sequence[Object], former_taints: Sequence[Object]
    ) -> None:
        """Makes these Boatyard's labels and taints on the Node, leaving everyone else's."""

    async def delete_node(self, node: str) -> None:
        """Succeeds if it is already gone."""

    def api(self) -> Client:
        """An admin's client, which the Workload owns. NeedsPerson if the cluster is simulated."""

    async def close(self) -> None: ...


class Guests(Protocol):
    """One form of both protocols, and of the releases that it can run."""

    async def resolve(self, version: str | None) -> str:
        """`1.34`, `v1.34.3` or nothing, in full. NeedsPerson, listing what exists, if no source has it."""

    async def prepare(self, version: str, progress: Progress) -> Release:
        """Builds the node image, unless it is cached. Takes minutes."""

    def bootstrapper(self, keys: ClusterKeys, control_plane: Guest) -> Bootstrapper: ...

    def workload(self, keys: ClusterKeys, control_plane: Guest) -> Workload: ...
