"""The Secret NAME-kubeconfig, which leads to the cluster's endpoint."""

import base64
from datetime import datetime

import yaml

from boatyard import pki
from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.durations import parse_time
from boatyard.api.stock import Secret
from boatyard.bootstrap.keys import ssh_public_half
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.events import owned_by
from boatyard.errors import NeedsPerson
from boatyard.kube.client import Conflict
from boatyard.kube.kinds import SECRET
from boatyard.kube.kubeconfig import kubeconfig_for

ENDPOINT = f"{names.GROUP}/endpoint"
EXPIRES = f"{names.GROUP}/expires"


def output(run: ClusterRun) -> Secret | None:
    namespace, name = run.cluster.key
    return run.world.secrets.get(Key(namespace, names.kubeconfig_secret(name)))


async def publish(run: ClusterRun) -> None:
    secret = output(run)
    due = renew_at(run.cluster, secret) if secret else None
    if due and not run.has_passed(due):
        return
    keys, (namespace, name) = run.world.keyring[run.identity], run.cluster.key
    admin, endpoint = keys.admin(), run.status.endpoint or ""
    context = names.context_name(namespace or "", name)
    kubeconfig = kubeconfig_for(
        context, endpoint, keys.ca.certificate, admin.certificate, admin.key, tls_server_name=keys.identity
    )
    files = {
        names.KUBECONFIG_KEY: yaml.dump(kubeconfig, Dumper=yaml.CSafeDumper),
        names.SSH_KEY: keys.ssh_client,
        names.SSH_HOST_KEY: ssh_public_half(keys.ssh_host),
    }
    body = {
        "metadata": {
            "name": names.kubeconfig_secret(name),
            "namespace": namespace,
            "labels": {
                "cluster.x-k8s.io/cluster-name": name,
                names.IDENTITY_LABEL: keys.identity,
                names.SECRET_LABEL: "kubeconfig",
            },
            "annotations": {ENDPOINT: endpoint, EXPIRES: admin.expires.isoformat()},
            "ownerReferences": owned_by(run.cluster),
        },
        "type": "cluster.x-k8s.io/secret",
        "data": {file: base64.b64encode(text.encode()).decode() for file, text in files.items()},
    }
    try:
        await (run.world.secrets.patch(secret, body) if secret else run.world.secrets.create(body))
    except Conflict:
        found = await run.world.client.get(SECRET, names.kubeconfig_secret(name), namespace)
        if found is None or names.SECRET_LABEL in found["metadata"].get("labels", {}):
            raise
        raise NeedsPerson(
            "SecretInTheWay",
            f"The Secret {names.kubeconfig_secret(name)} is someone else's. Delete it, or rename the "
            "Cluster.",
        ) from None


def renew_at(cluster: Cluster, secret: Secret) -> datetime | None:
    """None if it is no good as it is."""
    notes = secret.metadata.annotations
    if (secret.metadata.labels.get(names.IDENTITY_LABEL), notes.get(ENDPOINT)) != (
        cluster.status.identity,
        cluster.status.endpoint,
    ):
        return None
    try:
        return parse_time(notes.get(EXPIRES, "")) - pki.RENEW_BEFORE
    except ValueError:
        return None
