from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from boatyard import paths
from boatyard.api import names
from boatyard.api.base import (
    AGE_COLUMN,
    MESSAGE_COLUMN,
    READY_COLUMN,
    Column,
    Model,
    Name,
    PortNumber,
    Resource,
    Status,
    Token,
    rule,
    rules,
)
from boatyard.api.machine import HostMemory
from boatyard.api.mounts import MountRoots
from boatyard_drivers.protocol import DriverSettings

ORPHANS_SHOWN = 100
ISOLATED = "Isolated"
"""A condition: even root in a guest is kept off the host's loopback."""


class SecretReference(Model):
    name: Name


class Capacity(Model):
    """What machines may have between them. Each defaults to all that the host has."""

    cpus: Annotated[int, Field(ge=1, le=100_000)] | None = None
    memory: HostMemory | None = None
    """It is never overbooked."""


class HostSpec(Model):
    """How machines are run there."""

    driver: Token = Field(json_schema_extra=rules(rule("self == oldSelf", "a Host keeps its driver")))
    """qemu, libvirt, ssh, a plug-in's name, or sim for pretend machines."""
    options: Annotated[
        dict[str, Any] | None,
        WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True}),
    ] = None
    """The driver's own settings."""
    secret_ref: SecretReference | None = None
    """The driver's credentials: a Secret in boatyard-system, labelled boatyard.dev/secret=credentials."""
    address: Annotated[str, Field(max_length=15, json_schema_extra={"format": "ipv4"})] | None = None
    """The IPv4 address at which other hosts reach this one. A cluster can span only Hosts that have one."""
    capacity: Capacity = Capacity()
    cpu_overbooking: Annotated[float, Field(ge=1, le=100)] = 4
    """Virtual CPUs for each real one."""
    allowed_namespaces: list[Token] | None = Field(default=None, max_length=1000)
    """Whose Clusters get new machines here. If not given: all, or only default while Isolated is False."""
    unschedulable: bool | None = None
    """Takes no new machines. Those that it has carry on, and still wake."""
    allowed_ports: list[PortNumber] | None = Field(default=None, max_length=64)
    """TCP ports of the host's loopback that guests may reach, and localhost:PORT images come from."""
    mount_roots: MountRoots | None = None
    """The directories that Clusters may mount, by namespace. Taking one away ends the mounts under it."""
    parked: bool | None = None
    """Saves every cluster on this host to disk, until it is unset."""


class HostStatus(Status):
    accelerator: Token | None = None
    """kvm, emulation or simulation."""
    cpus: Token | None = None
    """Booked by machines that are awake, and the most that can be."""
    memory: Token | None = None
    """Likewise."""
    orphans: list[Token] | None = Field(default=None, max_length=ORPHANS_SHOWN)
    """Machines that lost their claim while in service. They are stopped, and kept until they are pruned."""


class Host(Resource):
    """A place where machines run."""

    namespaced = False
    columns = (
        Column("Driver", ".spec.driver"),
        Column("Accelerator", ".status.accelerator"),
        Column("CPUs", ".status.cpus"),
        Column("Memory", ".status.memory"),
        READY_COLUMN,
        AGE_COLUMN,
        MESSAGE_COLUMN,
    )

    spec: HostSpec
    status: HostStatus = HostStatus()

    @property
    def lost(self) -> bool:
        return self.metadata.annotations.get(names.LOST_ANNOTATION, "").strip().lower() == "true"

    @property
    def namespaces(self) -> list[str] | None:
        """Those that it serves, or None for all."""
        exposed = self.status.condition(ISOLATED) and not self.status.holds(ISOLATED)
        if self.spec.allowed_namespaces is None and exposed:
            return ["default"]
        return self.spec.allowed_namespaces

    def driver_settings(self, credentials: Mapping[str, str]) -> DriverSettings:
        return DriverSettings(
            directory=paths.machines(self.metadata.name),
            images=paths.images(),
            options=self.spec.options or {},
            address=self.spec.address,
            allowed_ports=tuple(sorted(set(self.spec.allowed_ports or ()))),
            credentials=credentials,
        )
