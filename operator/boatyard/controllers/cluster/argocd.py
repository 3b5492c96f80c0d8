"""Registers every cluster with Argo CD, if BOATYARD_ARGOCD_NAMESPACE says where that runs.

It is a loop of its own, keyed by Secret, so that trouble in that namespace holds up no Cluster, and so
that the Secret of a Cluster which went by force is removed like any other.
"""

import base64
import json
import os
import re
from collections.abc import Callable

from boatyard.api import names
from boatyard.api.base import DNS_LABEL, Key
from boatyard.api.cluster import Cluster
from boatyard.api.stock import Secret
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.controllers.cluster import kubeconfig
from boatyard.controllers.engine.loop import Loop, now
from boatyard.controllers.world import World
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import Object

PREFIX = "boatyard-"


def wire(world: World) -> Callable[[], None]:
    namespace = os.environ.get("BOATYARD_ARGOCD_NAMESPACE")
    if not namespace:
        return lambda: None
    if not re.fullmatch(DNS_LABEL, namespace):
        raise BoatyardError(f'BOATYARD_ARGOCD_NAMESPACE cannot be "{namespace}": give a namespace\'s name.')
    loop = Loop("ArgoCD")

    async def reconcile(key: Key) -> None:
        identity, secret = key.name.removeprefix(PREFIX), world.secrets.get(key)
        cluster = next(filter(_is_registered, world.clusters_by_identity[identity]), None)
        if cluster is None:
            if secret:
                await world.secrets.delete(secret)
        elif secret and (due := kubeconfig.renew_at(cluster, secret)) and now() < due:
            loop.wake_at(key, due)
        else:
            body = _secret(key, cluster, world.keyring[identity])
            await (world.secrets.patch(secret, body) if secret else world.secrets.create(body))

    def cluster_changed(cluster: Cluster, *_: object) -> None:
        if cluster.status.identity:
            loop.wake(Key(namespace, PREFIX + cluster.status.identity))

    def secret_changed(secret: Secret, *_: object) -> None:
        if secret.metadata.namespace == namespace and secret.metadata.labels[names.SECRET_LABEL] == "argocd":
            loop.wake(secret.key)

    world.clusters.listen(cluster_changed)
    world.secrets.listen(secret_changed)
    return lambda: loop.start(reconcile)


def _is_registered(cluster: Cluster) -> bool:
    return bool(cluster.status.endpoint) and not cluster.warm_pool and not cluster.deleting


def _secret(key: Key, cluster: Cluster, keys: ClusterKeys) -> Object:
    admin, (namespace, name) = keys.admin(), cluster.key
    pems = {"caData": keys.ca.certificate, "certData": admin.certificate, "keyData": admin.key}
    tls = {field: base64.b64encode(pem.encode()).decode() for field, pem in pems.items()}
    labels = {
        "argocd.argoproj.io/secret-type": "cluster",
        names.SECRET_LABEL: "argocd",
        names.IDENTITY_LABEL: keys.identity,
        names.CLUSTER_LABEL: name,
        f"{names.GROUP}/namespace": namespace,
    }
    notes = {kubeconfig.ENDPOINT: cluster.status.endpoint, kubeconfig.EXPIRES: admin.expires.isoformat()}
    return {
        "metadata": {"name": key.name, "namespace": key.namespace, "labels": labels, "annotations": notes},
        "stringData": {
            "name": f"{name}.{namespace}",
            "project": namespace,
            "server": cluster.status.endpoint,
            "config": json.dumps({"tlsClientConfig": tls | {"serverName": keys.identity}}),
        },
    }
