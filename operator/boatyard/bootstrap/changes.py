"""Changing a live node's settings or release: all of it happens, or none."""

import asyncio
import json
from collections.abc import Sequence

from boatyard.bootstrap import bundles, components, published
from boatyard.bootstrap.admin import START_SECONDS, until_ready
from boatyard.bootstrap.files import archive
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import NodePlan
from boatyard.bootstrap.script import Refused, ask, call, describe
from boatyard.bootstrap.ssh import Shell
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.kinds import NODE, POD, Kind, Object

DAEMON_SET = Kind("apps/v1", "DaemonSet")


async def is_settled(shell: Shell, node: NodePlan, version: str) -> bool:
    return await ask(shell, str, "is_settled", bundles.fingerprint(node, version)) == "yes"


async def change(
    shell: Shell, client: Client, keys: ClusterKeys, node: NodePlan, image: Object, *function: str
) -> None:
    """`function` is the script's `configure` or `upgrade VERSION`. Refused: the node has been put back."""
    checks = bundles.health_checks(node)
    try:
        await call(
            shell, *function, *checks, stdin=archive({"settings": bundles.settings(keys, node, image)})
        )
        await _publish(shell, client, node, image)
        try:
            await call(shell, "await_health", *bundles.health_checks(node, components.KUBE_PROXY))
        except Refused:
            await call(shell, "roll_back", *checks)
            raise
    except Refused:
        if not node.index:
            await _publish(shell, client, node, await describe(shell))
        await call(shell, "commit")
        raise
    await call(shell, "commit")


async def _publish(shell: Shell, client: Client, node: NodePlan, image: Object) -> None:
    """Brings the API into line with the node, and waits until the node's kube-proxy has been replaced."""
    await until_ready(client)
    objects: Sequence[Object] = await ask(shell, json.loads, "cat", bundles.PUBLISHED)
    others = [each for each in await client.list(NODE) if each["metadata"]["name"] != node.name]
    versions = {each["status"]["nodeInfo"]["kubeletVersion"] for each in others}
    # A node that is not upgraded yet lacks kube-proxy's new image, so its pod must be left alone.
    mixed = bool(versions - {f"v{image['kubernetesVersion']}", ""})
    strategy = {"spec": {"updateStrategy": {"type": "OnDelete" if mixed else "RollingUpdate"}}}
    await client.patch(DAEMON_SET, "kube-proxy", "kube-system", strategy)
    await published.publish(client, apply=objects)
    try:
        async with asyncio.timeout(START_SECONDS):
            await _replace_proxy(client, node.name, image["images"]["kube-proxy"])
    except TimeoutError:
        raise BoatyardError(f"kube-proxy did not start on {node.name} within {START_SECONDS} s.") from None


async def _replace_proxy(client: Client, node: str, image: str) -> None:
    daemon_set = await client.request("GET", DAEMON_SET.path("kube-system", "kube-proxy"))
    wanted = daemon_set["spec"]["template"]["spec"]["containers"][0]
    if wanted["image"] != image:
        return
    changes = client.follow(POD, "kube-system", labels="k8s-app=kube-proxy", fields=f"spec.nodeName={node}")
    async for pods in changes:
        for pod in pods.values():
            metadata, container = pod["metadata"], pod["spec"]["containers"][0]
            if "deletionTimestamp" in metadata:
                continue
            if any(container[field] != wanted[field] for field in ("image", "command")):
                await client.delete(POD, metadata["name"], "kube-system", uid=metadata["uid"])
            elif any("containerID" in each for each in pod["status"].get("containerStatuses", ())):
                return
