"""The annotations that put off a scheduled sleep or deletion. No I/O.

They go by the controller's own policy and not by status, which lags, so that two quick clicks count twice.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from boatyard.api import annotations, conditions
from boatyard.api.cluster import Cluster
from boatyard.api.durations import format_time, parse_time
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import Object
from boatyard.policy import expiry, power
from boatyard_drivers.protocol import Power

SLEEP_DELAY = timedelta(hours=1)
DELETION_DELAY = timedelta(days=1)
_ONE_OFF = (annotations.STOP_AT, annotations.PAUSE_AT)


def sleep(body: Object, now: datetime) -> dict[str, str]:
    """One-off deadlines all move, and so keep their order. A standing rule gives way only to a `wake`."""
    cluster, reading = _read(body)
    before = _decide(cluster, reading, now)
    due = before.next_transition
    if due is None or due.power is Power.RUNNING:
        raise BoatyardError(f'Cluster "{cluster.metadata.name}" has no stop or pause to postpone.')
    moved = {
        name: format_time(parse_time(seen.value) + SLEEP_DELAY)
        for name, seen in (before.memory.seen or {}).items()
        if name in _ONE_OFF and not seen.spent
    }
    for values in (moved, moved | {annotations.WAKE: format_time(now)}):
        after = _decide(cluster, replace(reading, values={**reading.values, **values}), now)
        if after.power is before.power and not (after.next_transition and after.next_transition.at <= due.at):
            return values
    raise BoatyardError(
        f'Cluster "{cluster.metadata.name}" sleeps by a standing rule. That can be put off only while it '
        "runs, and the end of an awake window only in its last four hours. Change the annotation instead."
    )


def possible_from(body: Object) -> str | None:
    """Where only `awake` stops a cluster, a `wake` gains nothing until the window is about to close."""
    due, seen = body["status"].get("nextTransition"), body["status"].get("schedule", {}).get("seen", {})
    deadlines = (*_ONE_OFF, annotations.STOP_AFTER, annotations.PAUSE_AFTER)
    if due is None or any(name in seen and not seen[name].get("spent") for name in deadlines):
        return None
    return format_time(parse_time(due["at"]) - power.WAKE_OVERRIDE)


def deletion(body: Object, now: datetime) -> dict[str, str]:
    cluster, reading = _read(body)
    due = expiry.expiry(_decide(cluster, reading, now).memory, reading)
    if due is None:
        raise BoatyardError(f'Cluster "{cluster.metadata.name}" has no deletion to postpone.')
    return {annotations.DELETE_AFTER: f"{(due.delete_at + DELETION_DELAY - now).total_seconds():.0f}s"}


def _read(body: Object) -> tuple[Cluster, annotations.Reading]:
    cluster = Cluster.model_validate(body)
    return cluster, annotations.read(cluster.metadata.annotations)


def _decide(cluster: Cluster, reading: annotations.Reading, now: datetime) -> power.Decision:
    rising = not cluster.status.holds(conditions.AVAILABLE) and cluster.status.holds(conditions.RECONCILING)
    facts = power.Facts(spec_power=cluster.spec.power, rising=rising)
    return power.decide(cluster.status.schedule, reading, facts, now)
