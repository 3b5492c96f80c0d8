"""Kubernetes Events. They are posted in the background, and no reconcile waits for one."""

import logging
from datetime import UTC, datetime

from boatyard.api import names
from boatyard.api.base import Metadata, Resource, Stored
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.kinds import Kind, Object
from boatyard.tasks import spawn

log = logging.getLogger(__name__)
MESSAGE_LIMIT = 1024


def reference(resource: Resource) -> Object:
    return _reference(Kind(f"{names.GROUP}/{names.VERSION}", type(resource).__name__), resource.metadata)


def _reference(kind: Kind, metadata: Metadata) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.name, "name": metadata.name, "uid": metadata.uid}


def owned_by(resource: Resource) -> list[Object]:
    return [reference(resource) | {"controller": True, "blockOwnerDeletion": True}]


def post(client: Client, kind: Kind, about: Stored, reason: str, message: str, *, warning: bool) -> None:
    log.log(logging.WARNING if warning else logging.INFO, "%s %s: %s", kind.name, about.key, message)
    namespace, name = about.key
    moment = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": f"{name[:200]}.", "namespace": namespace or "default"},
        "involvedObject": _reference(kind, about.metadata) | {"namespace": namespace},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:MESSAGE_LIMIT],
        "source": {"component": "boatyard"},
        "firstTimestamp": moment,
        "lastTimestamp": moment,
        "count": 1,
    }
    spawn(_create(client, event))


async def _create(client: Client, event: Object) -> None:
    try:
        await client.create(event)
    except BoatyardError as error:  # A namespace that is being deleted takes no Events.
        log.debug("An Event was not posted: %s", error)
