"""What `start` does about images: the way to a proxy and its Secret before, and the cached images after."""

import base64
from http import HTTPStatus

from boatyard import paths
from boatyard.api import names, pull_patterns
from boatyard.cli import report
from boatyard.cli.images.pull_options import PullWishes
from boatyard.cli.management import Management
from boatyard.cli.options import Patience
from boatyard.cli.progress import note
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.kube.client import ApiError
from boatyard.kube.kinds import CLUSTER, HOST, SECRET, Object


async def open_ports(api: Management, wishes: PullWishes) -> None:
    """For a proxy or mirror on localhost. A port opens to all on the Host, so not if that is shared."""
    if not (wishes.urls and api.location.standalone and api.namespace == "default"):
        return
    from boatyard.bootstrap.network import host_port
    from boatyard.standalone.local import LOCAL

    wanted = {port for url in wishes.urls if (port := host_port(url))}
    host = await api.client.get(HOST, LOCAL)
    if not host or not (closed := wanted - (allowed := set(host["spec"].get("allowedPorts", ())))):
        return
    namespaces = {each["metadata"]["namespace"] for each in await api.client.list(CLUSTER)}
    if namespaces <= {"default", names.SYSTEM_NAMESPACE}:
        await api.client.patch(HOST, LOCAL, None, {"spec": {"allowedPorts": sorted(allowed | closed)}})
        ports = ", ".join(f"localhost:{port}" for port in sorted(closed))
        note(f'Note: your clusters can now reach {ports}, through the allowedPorts of the Host "{LOCAL}".')


async def store_login(api: Management, wishes: PullWishes, owner: Object | None) -> None:
    """A new Cluster would stall without it, so it is written before that exists and again afterwards."""
    if wishes.login is None:
        return
    name = wishes.spec["proxy"]["secretRef"]["name"]
    metadata: Object = {
        "name": name,
        "namespace": api.namespace,
        "labels": {names.SECRET_LABEL: pull_patterns.PROXY_SECRET},
    }
    if owner:
        own = {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **own}]
    encoded = (base64.b64encode(part.encode(errors="surrogateescape")).decode() for part in wishes.login)
    data = dict(zip(("username", "password"), encoded, strict=True))
    secret = {"apiVersion": "v1", "kind": SECRET.name, "metadata": metadata, "data": data}
    try:
        await api.client.apply(secret, force=False)
    except ApiError as error:
        if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.CONFLICT):
            raise
        raise BoatyardError(
            f'The proxy\'s password belongs in the Secret "{name}", which you may not write or which is '
            "someone else's. Have its owner put it there and set spec.proxy, and start without the variables."
        ) from error


async def finish(api: Management, cluster: Object, patience: Patience) -> None:
    """The cluster runs, so nothing here fails the start."""
    if blocked := report.condition(cluster, "PullsBlocked"):
        note(f"Warning: {blocked['message']}")
    if cluster["status"].get("driver") == "sim" or not any(paths.image_cache().glob("*.tar")):
        return

    from boatyard.cli.images import cache, loading

    name = cluster["metadata"]["name"]
    try:
        with cache.opened() as images:
            # An image that was loaded or built since is newer than the cached one.
            gained = loading.send(await loading.route_to(api, name), images, replacing=False)
        if gained:
            await loading.spread(api, name, patience)
            note(f"Loaded from the cache: {', '.join(gained)}.")
    except EXPECTED as error:
        note(f"Warning: {error} {api.hint('cache reload', name)} tries the cached images again.")
