"""Service-account tokens after a sleep."""

import logging
from contextlib import suppress
from datetime import UTC, datetime

from boatyard.bootstrap.admin import admin_client, until_ready
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Guest
from boatyard.errors import BoatyardError
from boatyard.kube.client import NotFound
from boatyard.kube.kinds import POD

RESUMED = "boatyard.dev/resumed"

log = logging.getLogger(__name__)


async def refresh_pod_tokens(keys: ClusterKeys, control_plane: Guest, node: str) -> None:
    """A kubelet renews a pod's expired tokens when the pod changes, or else within a minute or so."""
    patch = {"metadata": {"annotations": {RESUMED: datetime.now(UTC).isoformat(timespec="seconds")}}}
    try:
        async with admin_client(keys, control_plane) as client:
            await until_ready(client, 60)
            for pod in await client.list(POD, fields=f"spec.nodeName={node},status.phase=Running"):
                if any("projected" in volume for volume in pod["spec"].get("volumes", ())):
                    with suppress(NotFound):
                        await client.patch(POD, pod["metadata"]["name"], pod["metadata"]["namespace"], patch)
    except BoatyardError as error:
        log.warning("Pods on %s will renew their tokens a little later: %s", node, error)
