"""Where a quota lives: in the management API, or inside a Cluster."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boatyard.api.base import Key
from boatyard.api.quotaautoscaler import ClusterRef, QuotaAutoscaler
from boatyard.api.stock import Event
from boatyard.controllers.engine.run import Waiting
from boatyard.controllers.engine.store import Store
from boatyard.controllers.world import World
from boatyard.kube import kinds
from boatyard.kube.client import Client
from boatyard.policy import quota_refusals
from boatyard.tasks import spawn

log = logging.getLogger(__name__)

WARNINGS = "type=Warning,involvedObject.kind!=Pod,involvedObject.kind!=Node"
"""A field selector cannot ask for either of two reasons. This leaves out nearly all other Events."""
MAX_INNER_OBJECTS = 1000
INNER_PAUSE_SECONDS = 0.25
"""However busy a tenant's cluster is, it wakes the loop no more often than this."""
RECONNECT_SECONDS = 5


@dataclass(frozen=True)
class Site:
    client: Client
    namespace: str
    events: Sequence[Event]


class _Place(NamedTuple):
    client: Client
    namespace: str
    quota: str


class _InnerWatch:
    def __init__(self, place: _Place, changed: Callable[[], None]) -> None:
        self.place = place
        self._seen: dict[kinds.Kind, dict[str, kinds.Object]] = {}
        self._news = asyncio.Event()
        self._tasks = [
            spawn(self._follow(kinds.RESOURCE_QUOTA, f"metadata.name={place.quota}")),
            spawn(self._follow(kinds.EVENT, WARNINGS)),
            spawn(self._tell(changed)),
        ]

    def events(self) -> list[Event]:
        if kinds.EVENT not in self._seen:
            raise Waiting("Connecting", "Waiting for the list of Events in the cluster.")
        bodies = self._seen[kinds.EVENT].values()
        return [Event.model_validate(each) for each in bodies if each.get("reason") in quota_refusals.REASONS]

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _follow(self, kind: kinds.Kind, fields: str) -> None:
        while True:
            try:
                async for objects in self.place.client.follow(kind, self.place.namespace, fields=fields):
                    self._seen[kind] = dict(list(objects.items())[-MAX_INNER_OBJECTS:])
                    self._news.set()
                    if len(objects) > MAX_INNER_OBJECTS:
                        break
            except Exception as error:  # The cluster's owner can make its API answer anything.
                log.debug("Lost sight of %s in a cluster: %r", kind.plural, error)
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _tell(self, changed: Callable[[], None]) -> None:
        while await self._news.wait():
            self._news.clear()
            changed()
            await asyncio.sleep(INNER_PAUSE_SECONDS)


class Sites:
    def __init__(self, world: World, events: Store[Event], wake: Callable[[Key], None]) -> None:
        self._world, self._wake = world, wake
        self._failures = events.index(
            lambda event: event.metadata.namespace if event.reason in quota_refusals.REASONS else None
        )
        self._watches: dict[Key, _InnerWatch] = {}

    async def of(self, scaler: QuotaAutoscaler) -> Site:
        key, inner = scaler.key, scaler.spec.cluster_ref
        if inner is None:
            self.leave(key)
            return Site(self._world.client, key.namespace or "", self._failures[key.namespace])
        try:
            place = _Place(await self._client(key, inner), inner.namespace, scaler.spec.resource_quota)
        except Exception:
            self.leave(key)
            raise
        if key not in self._watches or self._watches[key].place != place:
            self.leave(key)
            self._watches[key] = _InnerWatch(place, lambda: self._wake(key))
        return Site(place.client, place.namespace, self._watches[key].events())

    def leave(self, scaler: Key) -> None:
        if watch := self._watches.pop(scaler, None):
            watch.close()

    async def _client(self, scaler: Key, inner: ClusterRef) -> Client:
        cluster = self._world.clusters.get(Key(scaler.namespace, inner.name))
        if cluster is None:
            raise Waiting("ClusterNotFound", f'There is no Cluster "{inner.name}" in this namespace yet.')
        inside = await self._world.insides.of(self._world.control_plane_of(cluster))
        if inside is None:
            raise Waiting("ClusterUnavailable", f'Waiting until the Cluster "{inner.name}" is running.')
        return inside.workload.api()
