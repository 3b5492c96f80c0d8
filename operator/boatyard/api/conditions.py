"""Conditions. Ready, Reconciling and Stalled mean the same on every kind, and follow kstatus."""

from datetime import datetime

from boatyard.api.base import Condition, Status

READY = "Ready"
RECONCILING = "Reconciling"
STALLED = "Stalled"

AVAILABLE = "Available"
ANNOTATIONS_VALID = "AnnotationsValid"
CHANGES_PENDING = "ChangesPending"
SUSPENDED = "Suspended"
PULLS_BLOCKED = "PullsBlocked"
OUT_OF_MEMORY = "OutOfMemory"
DISK_FULL = "DiskFull"

SWEPT = "Swept"

LAUNCHED = "Launched"
REGISTERED = "Registered"
INITIALIZED = "Initialized"

WAITING_FOR_API = "WaitingForAPI"
"""A reason, and the least telling one."""

MESSAGE_LIMIT = 2000


def record(status: Status, kind: str, holds: bool, reason: str, message: str, now: datetime) -> bool:
    """Returns whether that was news."""
    old = status.condition(kind)
    unmoved = old is not None and status.holds(kind) == holds
    new = Condition(
        type=kind,
        status="True" if holds else "False",
        reason=reason,
        message=message[:MESSAGE_LIMIT],
        last_transition_time=old.last_transition_time if old and unmoved else now.replace(microsecond=0),
    )
    if old is None:
        status.conditions = [*status.conditions, new]
    else:
        status.conditions = [new if each is old else each for each in status.conditions]
    return new != old


def drop(status: Status, kind: str) -> None:
    status.conditions = [each for each in status.conditions if each.type != kind]
