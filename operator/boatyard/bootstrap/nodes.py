"""Node objects: making one, and keeping Boatyard's labels and taints on it."""

from collections.abc import Mapping, Sequence

import tenacity

from boatyard.bootstrap import kubelet, network
from boatyard.bootstrap.protocol import NodePlan
from boatyard.kube.client import Client, Conflict
from boatyard.kube.kinds import NODE, Object
from boatyard.nodeimage.archives import ARCHITECTURE

OWNED_LABELS = "boatyard.dev/labels"
"""An annotation that lists the labels which Boatyard set, so that it removes no others."""


async def register(client: Client, node: NodePlan) -> None:
    """Gives the Node what the kubelet and kubeadm would, and the labels that a kubelet may not set."""
    labels = {
        "kubernetes.io/hostname": node.name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": ARCHITECTURE,
        **({} if node.index else {"node-role.kubernetes.io/control-plane": ""}),
        **node.labels,
    }
    annotations = {
        "kubeadm.alpha.kubernetes.io/cri-socket": kubelet.RUNTIME,
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
        OWNED_LABELS: ",".join(sorted(node.labels)),
    }
    spec = {
        "providerID": node.provider_id,
        "podCIDR": str(network.pod_range(node.index)),
        "taints": list(node.taints),
    }
    metadata = {"name": node.name, "labels": labels, "annotations": annotations}
    if present := await client.get(NODE, node.name):
        if present["spec"].get("providerID") == node.provider_id:
            await relabel(client, node.name, node.labels, node.taints, ())
            return
        await client.delete(NODE, node.name, uid=present["metadata"]["uid"])  # a replaced machine's
    # Without this condition, a kubelet reports that it is ready only at its next ten-second tick.
    starting = {"type": "Ready", "status": "False", "reason": "KubeletNotReady", "message": "It is starting."}
    body = {"metadata": metadata, "spec": spec, "status": {"conditions": [starting]}}
    await client.create({"apiVersion": "v1", "kind": "Node", **body})


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(Conflict), stop=tenacity.stop_after_attempt(8), reraise=True
)
async def relabel(
    client: Client, name: str, labels: Mapping[str, str], taints: Sequence[Object], former: Sequence[Object]
) -> None:
    node = await client.request("GET", NODE.path(name=name))
    if patch := relabelling(node, labels, taints, former):
        await client.patch(NODE, name, None, patch)


def relabelling(
    node: Object, labels: Mapping[str, str], taints: Sequence[Object], former: Sequence[Object]
) -> Object | None:
    """A merge patch, or None if the Node is right. Taints are one list, so it is tied to this version."""
    metadata = node["metadata"]
    owned = metadata.get("annotations", {}).get(OWNED_LABELS, "")
    wanted = dict.fromkeys(filter(None, owned.split(","))) | dict(labels)
    changed = {key: value for key, value in wanted.items() if metadata.get("labels", {}).get(key) != value}

    present = node["spec"].get("taints", [])
    ours = {(taint["key"], taint["effect"]) for taint in (*taints, *former)}
    kept = [taint for taint in present if (taint["key"], taint["effect"]) not in ours]
    listed = ",".join(sorted(labels))
    if not changed and listed == owned and _meaning(present) == _meaning([*kept, *taints]):
        return None
    return {
        "metadata": {
            "resourceVersion": metadata["resourceVersion"],
            "labels": changed,
            "annotations": {OWNED_LABELS: listed},
        },
        "spec": {"taints": [*kept, *taints]},
    }


def _meaning(taints: Sequence[Object]) -> set[tuple[str, str, str]]:
    return {(taint["key"], taint.get("value") or "", taint["effect"]) for taint in taints}
