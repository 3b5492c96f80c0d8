from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from boatyard.api.base import (
    AGE_COLUMN,
    MESSAGE_COLUMN,
    READY_COLUMN,
    Column,
    Label,
    Message,
    Model,
    Name,
    ObjectName,
    Quantity,
    Resource,
    Status,
    Token,
    is_quantity,
    rule,
    rules,
)

DEMAND_EXCEEDS_MAXIMUM = "DemandExceedsMaximum"
MAX_OWNERS = 64

Amounts = Annotated[dict[str, Token], Field(max_length=4)]


def _in_order(least: str, most: str) -> dict[str, str]:
    """An unreadable quantity is left to its own field's rule."""
    low, high = f"string(self.{least})", f"string(self.{most})"
    return rule(
        f"!{is_quantity(low)} || !{is_quantity(high)} || !quantity({low}).isGreaterThan(quantity({high}))",
        f"{least} is above {most}. Lower the first or raise the second, which has a default",
        path=f".{least}",
    )


class Policy(Model):
    method: Annotated[str, Field(max_length=6, pattern="^([cC][pP][uU]|[mM][eE][mM][oO][rR][yY])$")]
    """cpu or memory, in any letter case."""
    value: Annotated[int, Field(ge=0, le=100)]
    """Percent of the quota that is used. 0 turns the policy off."""


class Direction(Model):
    policies: list[Policy] = Field(default=[], max_length=8)
    """If a method is named twice, the last counts."""
    select_policy: Token | None = None
    """Accepted for quota-scaler's manifests, and ignored."""

    def percent(self, method: str) -> int:
        return {each.method.lower(): each.value for each in self.policies}.get(method, 0)


class ScaleDown(Direction):
    stabilization_window_seconds: Annotated[int, Field(ge=0, le=7 * 24 * 3600)] = 60
    """How long the quota must have been too large before it shrinks."""


class Behavior(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            rule(
                """!has(self.scaleDown) || !has(self.scaleUp)
                || self.scaleDown.policies.all(down, self.scaleUp.policies.all(up,
                    up.value == 0 || down.value <= up.value
                    || down.method.lowerAscii() != up.method.lowerAscii()))""",
                """a scaleDown value is above the scaleUp value of the same method, so the quota would
                    never settle. Try 50 for scaleDown and 70 for scaleUp""",
            )
        )
    )

    scale_up: Direction = Direction()
    """Above this use, the quota grows to bring use back to it."""
    scale_down: ScaleDown = ScaleDown()
    """Below this use, the quota shrinks to bring use back to it."""


class ClusterRef(Model):
    name: Label
    """A Cluster of this namespace."""
    namespace: Label = "default"
    """The namespace inside that cluster which holds the ResourceQuota."""


class QuotaAutoscalerSpec(Model):
    """Which quota, its bounds, and how full to keep it."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            _in_order("minCpu", "maxCpu"),
            _in_order("minCpuStep", "maxCpuStep"),
            _in_order("minMemory", "maxMemory"),
            _in_order("minMemoryStep", "maxMemoryStep"),
        )
    )

    resource_quota: ObjectName
    """The name of the ResourceQuota."""
    cluster_ref: ClusterRef | None = None
    """Set this if the ResourceQuota is inside a Cluster, and not beside this object."""
    min_cpu: Quantity = "400m"
    """The smallest CPU quota."""
    max_cpu: Quantity = "35"
    """The largest CPU quota."""
    min_cpu_step: Quantity = "10m"
    """The smallest change that a policy makes."""
    max_cpu_step: Quantity = "35"
    """The largest change that a policy makes."""
    min_memory: Quantity = "1000M"
    """The smallest memory quota."""
    max_memory: Quantity = "150G"
    """The largest memory quota."""
    min_memory_step: Quantity = "10M"
    """The smallest change that a policy makes."""
    max_memory_step: Quantity = "150G"
    """The largest change that a policy makes."""
    cpu_limit_ratio: Annotated[int, Field(ge=1, le=1000)] = 10
    """limits.cpu is kept at this many times the CPU quota."""
    behavior: Behavior = Behavior()
    """Without policies the quota grows only for what it refuses, and does not shrink."""


class PodOwner(Model):
    model_config = ConfigDict(frozen=True)

    kind: Token
    name: Name
    uid: Token = ""


class Resize(Model):
    at: datetime
    change: Message


class QuotaAutoscalerStatus(Status):
    quota_uid: Token | None = Field(default=None, alias="quotaUID")
    """The ResourceQuota that the rest describes."""
    used: Amounts | None = None
    """What is in use."""
    size: Amounts | None = None
    """The size that was chosen. Once there has been a resize, any other is replaced by this."""
    last_resize: Resize | None = None
    """When, and the old and new values."""
    refused: list[PodOwner] | None = Field(default=None, max_length=MAX_OWNERS)
    """Workloads that the quota refused, and which still lack pods. Room is held for them."""
    oversized_since: dict[str, datetime] | None = Field(default=None, max_length=4)
    """The start of each stabilization window that is open."""
    requested_at: datetime | None = None
    """When the quota service accepted a size that the quota does not have yet."""


class QuotaAutoscaler(Resource):
    """Keeps one ResourceQuota close to what is really used, between bounds."""

    columns = (
        Column("Quota", ".spec.resourceQuota"),
        READY_COLUMN,
        Column("Resized", ".status.lastResize.at", "date"),
        AGE_COLUMN,
        Column(MESSAGE_COLUMN.name, MESSAGE_COLUMN.path),
    )

    spec: QuotaAutoscalerSpec
    status: QuotaAutoscalerStatus = QuotaAutoscalerStatus()
