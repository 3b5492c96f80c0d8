"""What each command changes in a Cluster, as merge patches: None removes a field. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from boatyard.api import names, quantity
from boatyard.api.durations import format_time
from boatyard.cli.images.pull_options import PullWishes
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import CLUSTER, Object
from boatyard_drivers.protocol import Power

WORKERS = "workers"
# Spelt out because importing api.annotations takes longer than all the rest of `stop --after`.
DEADLINES = {Power.STOPPED: "stop-at", Power.PAUSED: "pause-at"}
CANCELLED: Mapping[str, None] = dict.fromkeys(DEADLINES.values())
STANDING_RULES = ("stop-after", "pause-after", "awake", "idle-stop-after")


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """The flags of `start`."""

    version: str | None
    sizes: Object
    nodes: int | None
    extra_args: Object
    feature_gates: Object
    addons: Sequence[str] = ()
    ports: Sequence[Object] | None = None
    """In place of those that name no Service."""
    mounts: Sequence[Object] = ()
    pulls: PullWishes = PullWishes()  # noqa: RUF009 - it is frozen

    def spec(self, current: Object) -> Object:
        spec: Object = {
            "kubernetesVersion": self.version,
            "controlPlane": _resized(current.get("controlPlane", {}), self.sizes),
            "extraArgs": self.extra_args,
            "featureGates": self.feature_gates,
            "addons": dict.fromkeys(self.addons, True),
        }
        exists = find_pool(current, WORKERS) is not None
        if self.nodes is not None and (exists or self.nodes > 1):
            spec |= scaled(current, WORKERS, self.nodes - 1, {} if exists else self.sizes)
        spec = {field: value for field, value in spec.items() if value}
        if self.ports is not None:
            of_services = [each for each in current.get("ports", ()) if each.get("service")]
            spec["ports"] = [*of_services, *self.ports] or None
        if self.mounts:
            spec |= mounted(current, {each["guestPath"]: each for each in self.mounts})
        return spec | self.pulls.spec

    def manifest(self, name: str, namespace: str | None) -> Object:
        metadata = _present({"name": name, "namespace": namespace})
        kind = {"apiVersion": CLUSTER.api_version, "kind": CLUSTER.name}
        return kind | {"metadata": metadata, "spec": _present(self.spec({}))}


def annotate(values: Mapping[str, str | None]) -> Object:
    return {"metadata": {"annotations": {f"{names.GROUP}/{name}": value for name, value in values.items()}}}


def annotation(cluster: Object, name: str) -> str | None:
    value: str | None = cluster["metadata"].get("annotations", {}).get(f"{names.GROUP}/{name}")
    return value


def new_value() -> str:
    """For `wake` or `restart`."""
    return format_time(datetime.now(UTC))


def start(spec: Object | None = None, *, restart: bool = False) -> Object:
    now = new_value()
    values = {**CANCELLED, "wake": now, **({"restart": now} if restart else {})}
    return annotate(values) | {"spec": {**(spec or {}), "power": Power.RUNNING}}


def restart(cluster: Object) -> Object:
    """A running cluster keeps its scheduled stop."""
    if cluster["spec"]["power"] == cluster["status"].get("power") == Power.RUNNING:
        return annotate({"restart": new_value()})
    return start(restart=True)


def unpause(cluster: Object) -> Object:
    """A new `wake` voids a scheduled stop, so it is written only where spec.power is not enough."""
    if cluster["spec"]["power"] != Power.RUNNING:
        return start() if annotation(cluster, "awake") else {"spec": {"power": Power.RUNNING}}
    held = "hold" in cluster["status"].get("schedule", {})
    return start() if held or cluster["status"].get("power") != Power.RUNNING else {}


def lower_power(cluster: Object, power: Power) -> Object:
    """Pausing what is stopped would either start it, or leave it to come up paused some day."""
    status = cluster["status"]
    stopped = status.get("power") == Power.STOPPED and status.get("phase") == "Stopped"
    needless = cluster["spec"]["power"] in (power, Power.STOPPED) or (power is Power.PAUSED and stopped)
    return {} if needless else {"spec": {"power": power}}


def mounted(spec: Object, changes: Mapping[str, Object | None]) -> Object:
    """`changes` are by guestPath, and the other mounts are repeated."""
    mounts = {**{each["guestPath"]: each for each in spec.get("mounts", ())}, **changes}
    return {"mounts": [each for each in mounts.values() if each] or None}


def find_pool(spec: Object, name: str) -> Object | None:
    return next((pool for pool in spec.get("nodePools", []) if pool["name"] == name), None)


def replicas(spec: Object, name: str) -> int:
    pool = find_pool(spec, name)
    return int(pool.get("replicas", 1)) if pool else 0


def scaled(spec: Object, name: str, count: int, sizes: Object) -> Object:
    """A merge patch replaces a list whole, so this repeats the other pools."""
    pools, old = spec.get("nodePools", []), find_pool(spec, name)
    if old is None:
        return {"nodePools": [*pools, {"name": name, "replicas": count, **sizes}]}
    if "maxReplicas" in old:
        raise BoatyardError(
            f'The pool "{name}" is autoscaled. Change its minReplicas and maxReplicas in the Cluster instead.'
        )
    new = old | _resized(old, sizes) | ({} if count == replicas(spec, name) else {"replicas": count})
    return {"nodePools": [new if pool is old else pool for pool in pools]}


def _resized(current: Object, sizes: Object) -> Object:
    """4096Mi is no change from 4Gi."""
    return {
        field: size
        for field, size in sizes.items()
        if field not in current or quantity.parse(current[field]) != quantity.parse(size)
    }


def _present(patch: Any) -> Any:
    """The patch, applied to nothing."""
    if not isinstance(patch, dict):
        return patch
    fields = {field: _present(value) for field, value in patch.items()}
    return {field: value for field, value in fields.items() if value not in (None, {})}
