"""The claims that a Cluster's spec calls for."""

from collections.abc import Mapping
from typing import Any

from boatyard.api import annotations, quantity
from boatyard.api.base import Key
from boatyard.api.cluster import NodePool
from boatyard.api.machine import ExtraArgs, NodeMarks, NodeSettings, Sized
from boatyard.api.nodeclaim import MAX_INDEX, NodeClaimSpec
from boatyard.controllers import pulls
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.digest import digest
from boatyard.controllers.keyring import random_id
from boatyard_drivers.protocol import Power


def settings(run: ClusterRun) -> NodeSettings:
    return NodeSettings(
        extra_args=run.spec.extra_args or ExtraArgs(),
        feature_gates=run.spec.feature_gates or {},
        host_ports=_host_ports(run, run.status.host),
    )


def control_plane(run: ClusterRun, version: str | None = None) -> NodeClaimSpec:
    return NodeClaimSpec(
        **_common(run, run.spec.control_plane),
        machine_id=run.status.machine_id or random_id(),
        host=run.status.host or "",
        index=0,
        kubernetes_version=version or run.status.kubernetes_version or "",
        settings=settings(run),
    )


def worker(run: ClusterRun, pool: NodePool, index: int, machine_id: str, host: str = "") -> NodeClaimSpec:
    """A worker follows what the control plane has taken, never what it has only been asked to."""
    lead = run.control_plane
    images = run.annotation(annotations.IMAGES) or (lead.status.images if lead else None)
    proven = lead.status.settings if lead and lead.installed else None
    return NodeClaimSpec(
        **_common(run, pool),
        machine_id=machine_id,
        host=host,
        index=index,
        pool=pool.name,
        images=images[:64] if images else None,
        kubernetes_version=run.status.kubernetes_version or "",
        settings=(proven or settings(run)).model_copy(
            update={"host_ports": _host_ports(run, host or run.status.host)}
        ),
        node=NodeMarks(labels=pool.node_labels, taints=pool.taints or []),
    )


def missing_workers(run: ClusterRun, wanted: Mapping[str, int]) -> list[NodeClaimSpec]:
    taken = {claim.spec.index for claim in run.world.claims_by_cluster[run.cluster.key]}
    free = (index for index in range(1, MAX_INDEX + 1) if index not in taken)
    pools = [
        pool
        for pool in run.spec.node_pools or ()
        for _ in range(wanted[pool.name] - len(run.workers(pool.name)))
    ]
    return [worker(run, pool, index, random_id()) for pool, index in zip(pools, free, strict=False)]


def for_new_cluster(run: ClusterRun) -> list[NodeClaimSpec]:
    """Workers wait until the cluster is first asked to run."""
    if run.power is not Power.RUNNING:
        return [control_plane(run)]
    fewest = {pool.name: pool.bounds[0] for pool in run.spec.node_pools or ()}
    return [control_plane(run), *missing_workers(run, fewest)]


def sizes(sized: Sized) -> dict[str, Any]:
    """In one spelling, so that 2048Mi in place of 2Gi changes nothing."""
    size = sized.size
    return {"cpus": size.cpus, "memory": quantity.binary(size.memory), "disk": quantity.binary(size.disk)}


def _host_ports(run: ClusterRun, name: str | None) -> list[int]:
    host = run.world.hosts.get(Key(None, name or ""))
    return sorted(set(host.spec.allowed_ports or ())) if host else []


def _common(run: ClusterRun, sized: Sized) -> dict[str, Any]:
    restart = run.annotation(annotations.RESTART)
    return {
        "identity": run.identity,
        "power": run.power,
        "pulls": pulls.fingerprint(run.world, run.cluster),
        "restart": None if restart is None else digest(restart),
        **sizes(sized),
    }
