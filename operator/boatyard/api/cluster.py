from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from boatyard.api import live_changes, names
from boatyard.api.apps import Addons, AddonStatuses, Manifests, Ports, PublishedPorts
from boatyard.api.base import (
    AGE_COLUMN,
    DNS_LABEL,
    MESSAGE_COLUMN,
    READY_COLUMN,
    Column,
    Message,
    Model,
    Name,
    Resource,
    Status,
    Token,
    keyed_by,
    name_rule,
    rule,
    rules,
)
from boatyard.api.machine import (
    MAX_WORKERS,
    Amount,
    ControlPlaneMemory,
    ExtraArgs,
    FeatureGates,
    Labels,
    Sized,
    Taints,
)
from boatyard.api.mounts import Mounts
from boatyard.api.pulls import Pulls
from boatyard.api.schedule import Schedule, Transition
from boatyard_drivers.protocol import Power

MAX_POOLS = 10
Count = Annotated[int, Field(ge=0, le=MAX_WORKERS)]
PoolName = Annotated[str, Field(max_length=40, pattern=DNS_LABEL)]
Version = Annotated[
    str,
    Field(
        max_length=16,
        json_schema_extra=rules(
            rule(
                r"self.matches(r'^v?1\.[0-9]{1,3}(\.[0-9]{1,3})?$')",
                'write a version in quotes, as "1.34", "v1.34" or "1.34.3"',
            )
        ),
    ),
]


class ControlPlane(Sized):
    """The machine that runs the control plane, and pods too."""

    memory: ControlPlaneMemory = "2Gi"
    """Such as 4Gi. A change reboots the machine."""


class NodePool(Sized):
    """Workers of one size."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            rule(
                "!has(self.replicas) || !has(self.minReplicas) && !has(self.maxReplicas)",
                "give either replicas, or minReplicas and maxReplicas",
            ),
            rule(
                "!has(self.minReplicas) || has(self.maxReplicas) && self.minReplicas <= self.maxReplicas",
                "minReplicas needs a maxReplicas that is at least as large",
            ),
        )
    )

    name: PoolName
    """Its nodes have this as their boatyard.dev/node-pool label."""
    replicas: Count | None = None
    """A fixed number of workers; 1 if neither this nor maxReplicas is given."""
    min_replicas: Count | None = None
    """The fewest workers of an autoscaled pool; 0 if not given."""
    max_replicas: Count | None = None
    """Turns autoscaling on: workers are added for pods that fit nowhere, up to this many."""
    labels: Labels | None = None
    """For its nodes."""
    taints: Taints | None = None
    """For its nodes."""

    @property
    def bounds(self) -> tuple[int, int]:
        if self.max_replicas is not None:
            return self.min_replicas or 0, self.max_replicas
        fixed = 1 if self.replicas is None else self.replicas
        return fixed, fixed

    @property
    def node_labels(self) -> dict[str, str]:
        return {**(self.labels or {}), names.NODE_POOL_LABEL: self.name}


class Shape(Model):
    """What is settled when a control plane is made."""

    kubernetes_version: Version | None = None
    """Such as "1.34" or "1.34.3", in quotes; Boatyard's default if not given. Raise it to upgrade."""
    control_plane: ControlPlane = ControlPlane()
    extra_args: ExtraArgs | None = None
    feature_gates: FeatureGates | None = None
    """Kubernetes feature gates, for every component."""


class ClusterSpec(Pulls, Shape):
    """What the cluster should be. Every field has a default."""

    power: Power = Power.RUNNING
    """Paused freezes the machines in memory. Stopped saves them to disk. Annotations can lower it."""
    host_selector: Labels | None = None
    """Labels that a Host must have to be given new machines of this cluster. Machines never move."""
    node_pools: list[NodePool] | None = Field(
        default=None,
        max_length=MAX_POOLS,
        json_schema_extra=keyed_by("name")
        | rules(
            rule(
                f"""self.map(pool, has(pool.maxReplicas) ? pool.maxReplicas
                    : has(pool.replicas) ? pool.replicas : 1).sum() <= {MAX_WORKERS}""",
                f"a cluster has at most {MAX_WORKERS} workers",
            )
        ),
    )
    """Workers, beside the control plane."""
    mounts: Mounts | None = None
    """Directories of the Host, on every node. A change reboots nothing."""
    ports: Ports | None = None
    """Ports to publish at the gateway's address. LoadBalancer and NodePort Services need no entry."""
    addons: Addons | None = None
    """By name: ingress, metrics-server and registry are off unless true; load-balancer and storage are on."""
    manifests: Manifests | None = None
    """Objects to keep applied in the cluster."""


class PoolStatus(Model):
    name: PoolName
    replicas: int = 0
    """How many workers it should have now. For an autoscaled pool, this is the size chosen."""
    ready: int = 0
    disk: Token | None = None
    """Its largest disk."""


class JoinFailures(Model):
    """Workers that never became nodes, since the spec last changed or one did."""

    count: int
    cause: Message
    latest: datetime
    attempt: Token
    """A digest of the spec and the wake annotation that they failed under."""


class ClusterStatus(Status):
    phase: Token | None = None
    """One word, for people. Programs read the conditions."""
    power: Power | None = None
    """What is true now."""
    endpoint: Name | None = None
    """The API's address. It stays put while the cluster sleeps."""
    kubernetes_version: Annotated[str, Field(max_length=16)] | None = None
    """What the control plane runs, in full."""
    nodes: Token | None = None
    """Ready nodes, and how many there should be."""
    next_transition: Transition | None = None
    """The next change of power that the annotations call for."""
    delete_at: datetime | None = None
    """When delete-after deletes the Cluster."""
    identity: Token | None = None
    """The cluster's internal name: random, and on its keys and machines."""
    host: Name | None = None
    """The Host of its machines."""
    driver: Token | None = None
    """That Host's driver."""
    machine_id: Token | None = Field(default=None, alias="machineID")
    """The control plane's machine, which is kept for as long as the Cluster is."""
    disk: Token | None = None
    """The control plane's disk."""
    node_pools: list[PoolStatus] | None = Field(default=None, max_length=MAX_POOLS)
    join_failures: JoinFailures | None = None
    giving_back: Name | None = None
    """A node that the autoscaler has cordoned, to see whether it is still empty."""
    waiting_for: Amount | None = None
    """The room that it needs in its namespace's quota, beyond what it has."""
    ports: PublishedPorts | None = None
    """Where its apps are reached. They stay put while the cluster sleeps."""
    addons: AddonStatuses | None = None
    """The enabled add-ons that run pods."""
    applied: Token | None = None
    """A digest of the add-ons and manifests that are applied, or `partly`."""
    schedule: Schedule = Schedule()


class Cluster(Resource):
    """A Kubernetes cluster in virtual machines. Its admin kubeconfig is the Secret NAME-kubeconfig."""

    model_config = ConfigDict(json_schema_extra=rules(name_rule("Cluster", 63), *live_changes.RULES))
    columns = (
        Column("Phase", ".status.phase"),
        READY_COLUMN,
        Column("Version", ".status.kubernetesVersion"),
        Column("Nodes", ".status.nodes"),
        Column("Next", ".status.nextTransition.power"),
        Column("At", ".status.nextTransition.at"),
        Column("Driver", ".status.driver"),
        AGE_COLUMN,
        Column("Endpoint", ".status.endpoint", wide=True),
        Column("Delete-At", ".status.deleteAt", wide=True),
        MESSAGE_COLUMN,
    )

    spec: ClusterSpec = ClusterSpec()
    status: ClusterStatus = ClusterStatus()

    @property
    def warm_pool(self) -> str | None:
        """The WarmPool of which this is a spare."""
        ours = self.metadata.namespace == names.SYSTEM_NAMESPACE
        return self.metadata.labels.get(names.WARM_POOL_LABEL) if ours else None

    @property
    def taken_by(self) -> str | None:
        """The uid of the Cluster that this spare has gone to."""
        return self.metadata.labels.get(names.TAKEN_BY_LABEL) if self.warm_pool else None
