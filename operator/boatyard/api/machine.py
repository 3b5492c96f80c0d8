"""What a Cluster asks of its machines and nodes, and passes on to its claims."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, WithJsonSchema

from boatyard.api import quantity
from boatyard.api.base import (
    SUBDOMAIN,
    Model,
    Name,
    PortNumber,
    Token,
    is_quantity,
    keyed_by,
    quantity_schema,
    rule,
    rules,
)
from boatyard_drivers.protocol import Size

MAX_WORKERS = 100
MOST_FLAG_CHARACTERS = 2**14
"""Of one component. A claim holds them all twice, and must still fit in etcd."""

_LABEL_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = f"^({SUBDOMAIN}/)?{_LABEL_NAME}$"


def _bytes_between(least: str, most: str, who: str) -> WithJsonSchema:
    readable = is_quantity("string(self)")
    amount = "quantity(string(self))"
    return quantity_schema(
        rule(readable, "write gibibytes as in 8Gi and mebibytes as in 4096Mi: 8g or 8GB is not a quantity"),
        rule(
            f"""!{readable} || !{amount}.isLessThan(quantity('{least}'))
                && !{amount}.isGreaterThan(quantity('{most}'))""",
            f"{who} needs between {least} and {most}. A bare 8 means 8 bytes; 8 gibibytes is 8Gi",
        ),
        span=f"from {least} to {most}",
    )


Cpus = Annotated[int, Field(ge=1, le=128)]
ControlPlaneMemory = Annotated[str | int, _bytes_between("1700Mi", "1Ti", "a control plane")]
WorkerMemory = Annotated[str | int, _bytes_between("512Mi", "1Ti", "a worker")]
HostMemory = Annotated[str | int, _bytes_between("512Mi", "1Pi", "a host")]
Disk = Annotated[str | int, _bytes_between("5Gi", "8Ti", "a disk")]
LabelValue = Annotated[str, Field(max_length=63, pattern=f"^({_LABEL_NAME})?$")]
Labels = Annotated[
    dict[str, LabelValue],
    Field(
        max_length=64,
        json_schema_extra=rules(
            rule(
                f"self.all(key, key.matches('{_LABEL_KEY}') && key.indexOf('/') <= 253)",
                "a label's key is like tier or example.com/tier",
            )
        ),
    ),
]
Flags = Annotated[
    dict[str, Annotated[str, Field(max_length=4096)]],
    Field(
        max_length=64,
        json_schema_extra=rules(
            rule(
                "self.all(flag, flag.matches('^[a-z0-9][-a-z0-9_.]{0,99}$'))",
                "write a flag's name without its leading dashes, as in audit-log-maxage",
            ),
            rule(
                f"self.map(flag, size(self[flag])).sum() <= {MOST_FLAG_CHARACTERS}",
                f"a component's flags have at most {MOST_FLAG_CHARACTERS} characters between their values",
            ),
        ),
    ),
]
FeatureGates = Annotated[
    dict[str, bool],
    Field(
        max_length=128,
        json_schema_extra=rules(
            rule(
                "self.all(gate, gate.matches('^[A-Z][A-Za-z0-9]{0,99}$'))",
                "a gate's name is like ImageVolume",
            )
        ),
    ),
]


class Taint(Model):
    key: Annotated[Name, Field(pattern=_LABEL_KEY)]
    value: LabelValue | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


Taints = Annotated[list[Taint], Field(max_length=32, json_schema_extra=keyed_by("key", "effect"))]


class ExtraArgs(Model):
    """Command-line flags, by component. Values are strings: quote numbers and booleans."""

    api_server: Flags | None = None
    """For kube-apiserver."""
    controller_manager: Flags | None = None
    """For kube-controller-manager."""
    scheduler: Flags | None = None
    """For kube-scheduler."""
    etcd: Flags | None = None
    """For etcd."""
    kubelet: Flags | None = None
    """For the kubelet of every node."""
    kube_proxy: Flags | None = None
    """For kube-proxy."""


class Sized(Model):
    cpus: Cpus = 2
    """Virtual CPUs. A change reboots the machine."""
    memory: WorkerMemory = "2Gi"
    """Such as 4Gi. A change reboots the machine."""
    disk: Disk = "20Gi"
    """The most that the machine can store; it takes only what it uses. It can grow, with a reboot."""

    @property
    def size(self) -> Size:
        return Size(self.cpus, quantity.whole_mebibytes(self.memory), quantity.whole_mebibytes(self.disk))


class Amount(Model):
    """So much of a host."""

    model_config = ConfigDict(frozen=True)

    cpus: int = 0
    memory: int = 0
    """In bytes."""
    disk: int = 0
    """In bytes."""

    @classmethod
    def of(cls, size: Size) -> "Amount":
        return cls(cpus=size.cpus, memory=size.memory, disk=size.disk)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(
            cpus=self.cpus + other.cpus, memory=self.memory + other.memory, disk=self.disk + other.disk
        )

    def beyond(self, other: "Amount") -> "Amount":
        """By how much this exceeds the other, where it does."""
        return Amount(
            cpus=max(self.cpus - other.cpus, 0),
            memory=max(self.memory - other.memory, 0),
            disk=max(self.disk - other.disk, 0),
        )


class NodeSettings(Model):
    """How a node's components are set up."""

    extra_args: ExtraArgs = ExtraArgs()
    feature_gates: FeatureGates = {}
    host_ports: list[PortNumber] = Field(default=[], max_length=64)
    """The Host's allowedPorts."""


class NodeMarks(Model):
    """What Boatyard puts on a Node."""

    labels: dict[str, Token] = Field(default={}, max_length=72)
    taints: Taints = []
