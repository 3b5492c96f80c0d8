"""The gateway's route to the cluster, and the kubeconfig Secret that leads there."""

import base64
from datetime import datetime
from urllib.parse import urlsplit

import yaml

from boatyard import pki
from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.durations import parse_time
from boatyard.api.stock import Secret
from boatyard.bootstrap.keys import ssh_public_half
from boatyard.controllers.apps.ports import Ports
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.events import owned_by
from boatyard.errors import NeedsPerson
from boatyard.gateway.protocol import Route, SshKeys, State
from boatyard.kube.client import Conflict
from boatyard.kube.kinds import SECRET
from boatyard.kube.kubeconfig import kubeconfig_for
from boatyard_drivers.protocol import Power

ENDPOINT = f"{names.GROUP}/endpoint"
EXPIRES = f"{names.GROUP}/expires"


async def route(run: ClusterRun) -> None:
    host, claim = run.host, run.control_plane
    if claim and claim.awake:
        state = State.OPEN
    elif run.wakeable or (claim and claim.spec.power is Power.RUNNING):
        state = State.HELD
    else:
        state = State.CLOSED
    wanted = urlsplit(run.status.endpoint or "").port or 0
    ports = Ports(run)
    forwards = ports.forwards()
    keys = run.world.keyring[run.identity] if forwards else None
    port = await run.world.routes.set(
        Route(
            identity=run.identity,
            port=wanted,
            driver=host.spec.driver,
            settings=run.world.drivers[host.metadata.name].settings,
            address=run.world.routes.address,
            machine_id=run.status.machine_id or "",
            state=state,
            forwards=forwards,
            keys=SshKeys(keys.ssh_client, ssh_public_half(keys.ssh_host)) if keys else None,
        )
    )
    ports.record(run.world.routes.bound[run.identity])
    run.status.endpoint = f"https://{run.world.routes.address}:{port}"
    if wanted and port != wanted:
        message = f"Port {wanted} was taken, so the cluster is now at {port}. Fetch its kubeconfig again."
        run.event("EndpointMoved", message, warning=True)


def output(run: ClusterRun) -> Secret | None:
    namespace, name = run.cluster.key
    return run.world.secrets.get(Key(namespace, names.kubeconfig_secret(name)))


async def publish(run: ClusterRun) -> None:
    secret = output(run)
    due = renew_at(run.cluster, secret) if secret else None
    if due and run.now < due:
        run.review_at(due)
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
