"""Whether a cluster's nodes are short of memory or disk, in words that stay the same while the facts do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from boatyard.api.stock import Event

RECENT = timedelta(minutes=15)
"""How long a kill is news. It outlasts the kubelet's longest back-off, so a crash loop shows throughout."""
SAME_KILL = timedelta(seconds=30)
NAMES_SHOWN = 5

MORE_MEMORY = "Give it more (spec.controlPlane.memory or its pool's; boatyard start --memory), or run less."
MORE_DISK = "Delete data, or grow it (spec.controlPlane.disk or its pool's; boatyard start --disk-size)."
HIGHER_LIMIT = "Raise its resources.limits.memory: a larger node would not help."


@dataclass(frozen=True, order=True)
class Kill:
    """The kernel ended a process for want of memory."""

    at: datetime
    node: str
    container: str = ""
    """NAMESPACE/POD/CONTAINER, if only that container's own limit was reached."""


class Shortage(NamedTuple):
    reason: str
    message: str


def kills(pods: Iterable[Mapping[str, Any]], system_ooms: Iterable[Mapping[str, Any]]) -> list[Kill]:
    """A container is OOMKilled in both cases. Only when the node ran out does its kubelet post SystemOOM."""
    events = map(Event.model_validate, system_ooms)
    exhaustions = [Kill(event.last_seen, event.involved_object.name) for event in events]
    others = [
        kill
        for pod in pods
        for kill in _kills_in(pod)
        if not any(each.node == kill.node and abs(each.at - kill.at) < SAME_KILL for each in exhaustions)
    ]
    return sorted([*exhaustions, *others])


def _kills_in(pod: Mapping[str, Any]) -> Iterator[Kill]:
    metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
    specs = {each["name"]: each for each in (*spec.get("initContainers", ()), *spec["containers"])}
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        end = container.get("state", {}).get("terminated") or container.get("lastState", {}).get("terminated")
        if end and end.get("reason") == "OOMKilled" and end.get("finishedAt"):
            scopes = (spec, specs.get(container["name"], {}))
            limited = any("memory" in each.get("resources", {}).get("limits", {}) for each in scopes)
            name = f"{metadata['namespace']}/{metadata['name']}/{container['name']}"
            yield Kill(datetime.fromisoformat(end["finishedAt"]), spec.get("nodeName", ""), name * limited)


def recent(all_kills: Iterable[Kill], now: datetime) -> list[Kill]:
    return [kill for kill in all_kills if now < kill.at + RECENT]


def of_memory(recent_kills: Sequence[Kill], pressed: Set[str]) -> Shortage | None:
    if exhausted := {kill.node for kill in recent_kills if not kill.container}:
        return Shortage(
            "NodeOutOfMemory",
            f"A node ran out of memory, and its kernel killed a process: {_some(exhausted)}. {MORE_MEMORY}",
        )
    if pressed:
        return Shortage(
            "MemoryPressure",
            f"A node is nearly out of memory, so pods are evicted: {_some(pressed)}. {MORE_MEMORY}",
        )
    if containers := {kill.container for kill in recent_kills}:
        return Shortage(
            "ContainerOverLimit",
            f"A container was killed at its own memory limit: {_some(containers)}. {HIGHER_LIMIT}",
        )
    return None


def of_disk(pressed: Set[str]) -> Shortage | None:
    if not pressed:
        return None
    return Shortage(
        "DiskPressure",
        f"A node's disk is full or nearly so, and pods are evicted from it: {_some(pressed)}. {MORE_DISK}",
    )


def _some(names: Set[str]) -> str:
    return ", ".join(sorted(names)[:NAMES_SHOWN]) + " and others" * (len(names) > NAMES_SHOWN)
