from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from boatyard.api import names
from boatyard.api.base import (
    AGE_COLUMN,
    MESSAGE_COLUMN,
    READY_COLUMN,
    Column,
    Key,
    Message,
    Model,
    Name,
    Resource,
    Status,
    Token,
    rule,
    rules,
)
from boatyard.api.machine import MAX_WORKERS, Amount, NodeMarks, NodeSettings, Sized
from boatyard_drivers.protocol import Power

MAX_INDEX = 2 * MAX_WORKERS
"""Leaves room for workers that are still draining while their replacements join."""


class NodeClaimSpec(Sized):
    """Written by the Cluster's controller."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            rule(
                """self.machineID == oldSelf.machineID && self.identity == oldSelf.identity
                    && self.host == oldSelf.host && self.index == oldSelf.index""",
                "a claim keeps its machineID, identity, host and index",
            )
        )
    )

    machine_id: Annotated[Token, Field(pattern="^[a-z0-9]+$")] = Field(alias="machineID")
    """Random, and recorded here before the machine is made."""
    identity: Token
    """The Cluster's status.identity."""
    host: Name
    """Where the machine is placed."""
    index: Annotated[int, Field(ge=0, le=MAX_INDEX)]
    """0 is the control plane. It fixes the node's address and pod range."""
    pool: Token | None = None
    """A worker's node pool."""
    power: Power
    kubernetes_version: Token
    settings: NodeSettings = NodeSettings()
    node: NodeMarks = NodeMarks()
    restart: Token | None = None
    """A new value reboots the machine."""
    pulls: Token | None = None
    """A digest of the Cluster's mirrors, proxy and CAs."""
    images: Token | None = None
    """A new value gives a worker the control plane's loaded images again."""


class Refusal(Model):
    """A change that failed. It is not tried again until what is asked for changes."""

    attempt: Token
    reason: Token
    message: Message


class NodeClaimStatus(Status):
    host: Name | None = None
    provider_id: Annotated[str, Field(max_length=340)] | None = Field(default=None, alias="providerID")
    node_name: Name | None = None
    power: Power | None = None
    """What is true now."""
    size: Amount | None = None
    """What the machine has."""
    image: Annotated[str, Field(max_length=128)] | None = None
    """The digest of the node image that its Kubernetes came from."""
    run: Token | None = None
    """The boot, restore or unpause for which the guest has been made ready."""
    repaired_at: datetime | None = None
    """When the machine was last found dead and started again."""
    ailing_since: datetime | None = None
    """Since when it has not been ready, for no reason that Boatyard caused."""
    mesh_endpoint: Name | None = None
    """Where the cluster's other machines reach this one."""
    peers: list[Name] | None = Field(default=None, max_length=MAX_INDEX)
    """The machines that this one accepts traffic from."""
    kubernetes_version: Token | None = None
    """What is installed. It and the next five match the spec once the spec has been applied."""
    settings: NodeSettings | None = None
    node: NodeMarks | None = None
    restart: Token | None = None
    pulls: Token | None = None
    images: Token | None = None
    upgrading_to: Token | None = None
    """An upgrade that has begun. It is seen through, or rolled back, before anything else."""
    mounts: Token | None = None
    """A digest of the mounts that its guest has."""
    certificates_expire: datetime | None = None
    refusal: Refusal | None = None


class NodeClaim(Resource):
    """One machine of a Cluster. Boatyard writes these; delete a worker's to replace that worker."""

    columns = (
        Column("Node", ".status.nodeName"),
        Column("Pool", ".spec.pool"),
        Column("Power", ".status.power"),
        READY_COLUMN,
        Column("Host", ".status.host"),
        AGE_COLUMN,
        Column("Machine", ".spec.machineID", wide=True),
        MESSAGE_COLUMN,
    )

    spec: NodeClaimSpec
    status: NodeClaimStatus = NodeClaimStatus()

    @property
    def cluster(self) -> Key:
        return Key(self.metadata.namespace, self.metadata.labels.get(names.CLUSTER_LABEL, ""))

    @property
    def is_control_plane(self) -> bool:
        return self.spec.index == 0

    @property
    def node_name(self) -> str:
        return "control-plane" if self.is_control_plane else f"{self.spec.pool}-{self.spec.machine_id[:6]}"

    @property
    def provider_id(self) -> str:
        return names.provider_id(self.spec.host, self.spec.machine_id)

    @property
    def awake(self) -> bool:
        """Its guest runs, is meant to, and has been told the time."""
        return self.spec.power is self.status.power is Power.RUNNING and self.status.run is not None

    @property
    def installed(self) -> bool:
        return self.status.kubernetes_version is not None
