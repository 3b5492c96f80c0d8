"""Makes a cluster hold one set of objects, and removes what has left the set."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

from boatyard.api import names
from boatyard.controllers.apps.discovery import Discovery
from boatyard.controllers.apps.entries import Entry, Ref
from boatyard.controllers.apps.inventory import Inventory
from boatyard.kube.client import ApiError, Client, NotFound
from boatyard.kube.kinds import CRD, Object

LABEL = f"{names.GROUP}/applied"
MADE, FOUND = "made", "found"
"""The label's values. What was there before is not Boatyard's to delete."""
HOLD_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", CRD.name)

_APPLY = {"fieldManager": "boatyard-apps", "fieldValidation": "Strict", "force": "true"}
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_FIRST = (CRD.name, "Namespace", "ResourceQuota", "LimitRange", "PriorityClass", "StorageClass")
_NEXT = ("ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "ConfigMap", "Secret")
_LAST = ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_RANKS = {kind: rank for rank, kind in enumerate((*_FIRST, *_NEXT, "Service", "", *_LAST))}
_PASSING = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


@dataclass
class Result:
    faults: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)

    def refused(self, error: ApiError, message: str) -> None:
        """The code says little: a misspelt field is an "internal error"."""
        passes = error.code in _PASSING or "failed calling webhook" in str(error)
        (self.waits if passes else self.faults).append(message)


class Applier:
    def __init__(self, name: str) -> None:
        self._name = name
        self._left_as: dict[Ref, tuple[str, str]] = {}
        """The entry's digest, and the object's resourceVersion. While both hold, there is no drift."""
        self.removed: list[Ref] = []
        self.spared: list[Ref] = []
        """Both are for the caller to empty."""

    async def converge(self, client: Client, entries: Sequence[Entry], *, whole: bool = True) -> Result:
        """Nothing is removed unless the set is `whole`, and all of it has been applied."""
        result, discovery, inventory = Result(), Discovery(client), Inventory(client, self._name)
        placed = await _place(entries, discovery, result)
        await inventory.load()
        await inventory.save([*inventory.refs, *placed])
        live: dict[str, dict[tuple[str, str], Object]] = {}
        for ref, entry in placed.items():
            try:
                if (collection := discovery.collection(ref)) not in live:
                    live[collection] = await _labelled(client, collection)
                metadata = live[collection].get((ref.namespace, ref.name))
                if not metadata or self._left_as.get(ref) != (entry.digest, metadata["resourceVersion"]):
                    await self._apply(client, discovery.path(ref), ref, entry, metadata)
            except ApiError as error:
                result.refused(error, entry.fault(error))
        if whole and not result.faults and not result.waits:
            stuck = []
            for ref in sorted(set(inventory.refs) - placed.keys(), key=_rank, reverse=True):
                try:
                    await self._remove(client, discovery, ref)
                except ApiError as error:
                    result.refused(error, f"{ref} cannot be removed: {error}")
                    stuck.append(ref)
            await inventory.save([*stuck, *placed])
        return result

    async def _apply(self, client: Client, path: str, ref: Ref, entry: Entry, live: Object | None) -> None:
        live = live or await _metadata(client, path)
        mark = live.get("labels", {}).get(LABEL, FOUND) if live else MADE
        metadata = entry.body["metadata"]
        metadata = metadata | {
            "namespace": ref.namespace,
            "labels": (metadata.get("labels") or {}) | {LABEL: mark},
        }
        if not ref.namespace:
            del metadata["namespace"]
        applied = await client.request(
            "PATCH",
            path,
            entry.body | {"metadata": metadata},
            query=_APPLY,
            media="application/apply-patch+yaml",
        )
        self._left_as[ref] = entry.digest, applied["metadata"]["resourceVersion"]

    async def _remove(self, client: Client, discovery: Discovery, ref: Ref) -> None:
        self._left_as.pop(ref, None)
        if not await discovery.place(ref) or not (live := await _metadata(client, discovery.path(ref))):
            return
        if ref.kind in HOLD_DATA or live.get("labels", {}).get(LABEL) != MADE:
            self.spared.append(ref)
            return
        options = {"preconditions": {"uid": live["uid"]}, "propagationPolicy": "Background"}
        with suppress(NotFound):
            await client.request("DELETE", discovery.path(ref), options)
        self.removed.append(ref)


async def _place(entries: Sequence[Entry], discovery: Discovery, result: Result) -> dict[Ref, Entry]:
    """In the order in which to apply them."""
    placed: dict[Ref, Entry] = {}
    defined = {kind for entry in entries for kind in _defined_by(entry.body)}
    for entry in sorted(entries, key=lambda entry: _rank(entry.ref)):
        try:
            ref = await discovery.place(entry.ref)
        except ApiError as error:
            result.refused(error, entry.fault(error))
            continue
        if ref in placed:
            result.faults.append(entry.fault(f"it is also in {placed[ref].origin}. Keep one of them"))
        elif ref:
            placed[ref] = entry
        elif (entry.ref.api_version, entry.ref.kind) in defined:
            result.waits.append(entry.fault("waiting for its CustomResourceDefinition to be served"))
        else:
            cause = f"the cluster has no such kind in {entry.ref.api_version}. Correct it, or add its CRD"
            result.faults.append(entry.fault(cause))
    return placed


def _defined_by(body: Object) -> list[tuple[str, str]]:
    match body:
        case {"kind": CRD.name, "spec": {"group": group, "names": {"kind": str(kind)}, "versions": [*every]}}:
            return [(f"{group}/{each.get('name')}", kind) for each in every if isinstance(each, dict)]
    return []


def _rank(ref: Ref) -> int:
    return _RANKS.get(ref.kind, _RANKS[""])


async def _labelled(client: Client, collection: str) -> dict[tuple[str, str], Object]:
    listed = await client.request("GET", collection, query={"labelSelector": LABEL}, accept=_METADATA_ONLY)
    found = (item["metadata"] for item in listed["items"] or ())
    return {(metadata.get("namespace", ""), metadata["name"]): metadata for metadata in found}


async def _metadata(client: Client, path: str) -> Object | None:
    try:
        return dict((await client.request("GET", path))["metadata"])
    except NotFound:
        return None
