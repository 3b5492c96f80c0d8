"""What the page is told of each object; None leaves it out. No I/O."""

from boatyard.api import conditions, names, quantity
from boatyard.cli import patches, report
from boatyard.kube.kinds import CLUSTER, NODE_CLAIM, Object
from boatyard.policy import machine_quota
from boatyard.web import postponing
from boatyard_drivers.protocol import Power

SETBACKS = ("JoinBackoff", "NameInUse", "NodeNotReady", "NoHost", "NoRoom", "QuotaExceeded", "Retrying")
"""The reasons for Reconciling that are no ordinary progress."""

_FAULTS = (conditions.STALLED, conditions.OUT_OF_MEMORY, conditions.DISK_FULL, conditions.PULLS_BLOCKED)
_QUOTA_LABELS = {machine_quota.CPU: "CPUs", machine_quota.MEMORY: "Memory", machine_quota.DISK: "Disk"}


def cluster(body: Object) -> Object | None:
    metadata, spec, status = body["metadata"], body["spec"], body["status"]
    if metadata["namespace"] == names.SYSTEM_NAMESPACE and _label(body, names.WARM_POOL_LABEL):
        return None
    offers = {
        "start": patches.unpause(body),
        "pause": patches.lower_power(body, Power.PAUSED),
        "stop": patches.lower_power(body, Power.STOPPED),
        "kubeconfig": "endpoint" in status,
    }
    shown = ("kubernetesVersion", "nodes", "endpoint", "host", "driver", "nextTransition", "deleteAt")
    rules = {rule: patches.annotation(body, rule) for rule in patches.STANDING_RULES}
    return {
        **_common(body),
        **{field: status[field] for field in shown if field in status},
        "phase": report.phase(body),
        "created": metadata["creationTimestamp"],
        "postponableFrom": postponing.possible_from(body),
        "size": report.size(spec["controlPlane"]),
        "rules": [f"{rule}: {value}" for rule, value in rules.items() if value],
        "offers": [] if "deletionTimestamp" in metadata else [name for name in offers if offers[name]],
    }


def node(claim: Object) -> Object:
    spec, status = claim["spec"], claim["status"]
    return _common(claim) | {
        "cluster": _label(claim, names.CLUSTER_LABEL),
        "node": status.get("nodeName"),
        "index": spec["index"],
        "host": spec["host"],
        "size": report.size(spec),
        "power": status.get("power"),
        "ready": _holds(claim, conditions.READY),
    }


def host(body: Object) -> Object:
    spec, status = body["spec"], body["status"]
    figures = {"CPUs": status.get("cpus"), "Memory": status.get("memory")}
    switches = [switch for switch in ("parked", "unschedulable") if spec.get(switch)]
    return _common(body) | {
        "caption": " · ".join(filter(None, [spec["driver"], status.get("accelerator"), *switches])),
        "bars": [_bar(label, *text.split("/")) for label, text in figures.items() if text],
    }


def quota(body: Object) -> Object | None:
    hard, used = body["spec"].get("hard", {}), body["status"].get("used", {})
    bars = [_bar(label, used.get(key, "0"), hard[key]) for key, label in _QUOTA_LABELS.items() if key in hard]
    metadata = body["metadata"]
    return {"name": metadata["name"], "namespace": metadata["namespace"], "bars": bars} if bars else None


def warm_pool(body: Object) -> Object | None:
    ready, size = body["status"].get("ready", 0), body["spec"]["size"]
    return _common(body) | {"bars": [_bar("Ready", ready, size)]} if size else None


def event(body: Object) -> Object:
    about, metadata = body["involvedObject"], body["metadata"]
    name = about.get("name", "")
    clusters = {CLUSTER.name: name, NODE_CLAIM.name: name.rpartition("-")[0]}
    return {
        "name": name,
        "namespace": about.get("namespace"),
        "cluster": clusters.get(about.get("kind")),
        "warning": body.get("type") == "Warning",
        "reason": body.get("reason"),
        "message": body.get("message"),
        "at": body.get("lastTimestamp") or metadata["creationTimestamp"],
        "order": int(metadata["resourceVersion"]),  # a timestamp has only whole seconds
    }


def _common(body: Object) -> Object:
    metadata = body["metadata"]
    return {
        "name": metadata["name"],
        "namespace": metadata.get("namespace"),
        "message": _message(body),
        "problems": [
            {"reason": each["reason"], "message": each.get("message"), "severe": kind == conditions.STALLED}
            for each in body["status"].get("conditions", [])
            if _is_problem(kind := each["type"], each["status"] == "True", each["reason"])
        ],
    }


def _is_problem(kind: str, holds: bool, reason: str) -> bool:
    if holds:
        return kind in _FAULTS or (kind == conditions.RECONCILING and reason in SETBACKS)
    return kind not in (conditions.READY, conditions.AVAILABLE, *_FAULTS)


def _message(body: Object) -> str | None:
    if _holds(body, conditions.SUSPENDED):
        return report.condition(body, conditions.SUSPENDED).get("message")
    if body["status"].get("observedGeneration") != body["metadata"]["generation"]:
        return "Waiting for the controller."
    return report.condition(body, conditions.READY).get("message")


def _holds(body: Object, kind: str) -> bool:
    return report.condition(body, kind).get("status") == "True"


def _label(body: Object, name: str) -> str | None:
    value: str | None = body["metadata"].get("labels", {}).get(name)
    return value


def _bar(label: str, used: str | int, limit: str | int) -> Object:
    return {"label": label, "used": float(quantity.parse(used)), "limit": float(quantity.parse(limit))}
