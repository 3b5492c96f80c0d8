"""Starts kube-proxy and CoreDNS without waiting for the controller manager, which adopts their pods."""

from collections.abc import Sequence

from boatyard.bootstrap.changes import DAEMON_SET
from boatyard.bootstrap.published import publish
from boatyard.kube.client import Client
from boatyard.kube.kinds import NODE, Object

NEEDED = ("coredns", "system:coredns", "kube-proxy", "kubeadm:node-proxier", "kube-root-ca.crt")
"""By name: what those pods cannot start without."""
WORKLOADS = ("DaemonSet", "Deployment")


async def start(client: Client, node: str, objects: Sequence[Object]) -> None:
    """`objects` are about to be published. Does nothing if that has been done before."""
    if await client.get(DAEMON_SET, "kube-proxy", "kube-system"):
        return
    needed = [each for each in objects if each["metadata"]["name"] in NEEDED]
    await publish(client, create=[each for each in needed if each["kind"] not in WORKLOADS])
    await _until_reported(client, node)
    orphans = [made for each in needed if each["kind"] in WORKLOADS for made in orphans_of(each, node)]
    await publish(client, create=orphans)


async def _until_reported(client: Client, node: str) -> None:
    """A kubelet turns pods away until it has seen its own capacity in its Node."""
    async for nodes in client.follow(NODE, fields=f"metadata.name={node}"):
        if any(each.get("status", {}).get("allocatable") for each in nodes.values()):
            return


def orphans_of(workload: Object, node: str) -> list[Object]:
    """What its controller would make first, labelled so that it counts as up to date."""
    template, daemon = workload["spec"]["template"], workload["kind"] == "DaemonSet"
    revision = {"pod-template-generation": "1"} if daemon else {"pod-template-hash": "first"}
    labels = template["metadata"]["labels"] | revision
    metadata = {"name": f"{workload['metadata']['name']}-first", "namespace": "kube-system", "labels": labels}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": template["spec"] | {"nodeName": node},
    }
    if daemon:
        return [pod]
    replicas = {"selector": {"matchLabels": labels}, "template": template | {"metadata": {"labels": labels}}}
    return [pod, {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": replicas}]
