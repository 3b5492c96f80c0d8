"""The storage add-on. Its class comes with the cluster and is the owner's to edit, so edits stay."""

from contextlib import suppress

from boatyard.api.apps import ADDON_NAMESPACE
from boatyard.controllers.apps import addons
from boatyard.controllers.apps.applier import LABEL
from boatyard.kube.client import Client, Conflict
from boatyard.kube.kinds import CONFIG_MAP, Kind

MARK = "boatyard-storage-disabled"
"""A ConfigMap. It tells a class that the spec took away from one that the owner deleted."""


async def converge(client: Client, wanted: bool | None) -> None:
    """The provisioner stays, so that volumes which exist are still deleted with their claims."""
    shipped = next(entry for entry in addons.objects("volumes") if entry.ref.kind == "StorageClass")
    kind, name = Kind.of(shipped.body), shipped.ref.name
    live = await client.get(kind, name)
    if wanted is False:
        ours = live and live["provisioner"] == shipped.body["provisioner"]
        if live and ours and LABEL not in live["metadata"].get("labels", {}):
            metadata = {"name": MARK, "namespace": ADDON_NAMESPACE}
            await client.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
            await client.delete(kind, name, uid=live["metadata"]["uid"])
        return
    marked = await client.get(CONFIG_MAP, MARK, ADDON_NAMESPACE)
    if not live and (wanted or marked):
        with suppress(Conflict):
            await client.create(shipped.body)
    if marked:
        await client.delete(CONFIG_MAP, MARK, ADDON_NAMESPACE)
