"""The background work for each cluster's apps. The Cluster loop directs it, and never waits for it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from boatyard.api import annotations
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.controllers.apps.configmaps import ConfigMaps
from boatyard.controllers.apps.grants import Grants
from boatyard.controllers.apps.keeper import Keeper
from boatyard.controllers.apps.services import ServiceWatch
from boatyard.controllers.engine.store import Store
from boatyard.controllers.insides import Inside, Insides
from boatyard.errors import NeedsPerson
from boatyard.kube.client import Client


class Attendant:
    def __init__(self, changed: Callable[[], None], drift_check: timedelta) -> None:
        self.changed = changed
        self.keeper = Keeper(changed, drift_check.total_seconds())
        self.inside: Inside | None = None
        self.client: Client | None = None
        self.services: ServiceWatch | None = None

    def attend(self, inside: Inside | None) -> None:
        """Ends all work that went through another."""
        if inside is self.inside:
            return
        self.keeper.rest()
        if self.services:
            self.services.task.cancel()
        self.inside, self.client, self.services = inside, None, None
        if inside:
            with suppress(NeedsPerson):  # Not every Workload has an API.
                self.client = inside.workload.api()


class Attendants:
    def __init__(
        self,
        client: Client,
        clusters: Store[Cluster],
        insides: Insides,
        wake: Callable[[Key], None],
        drift_check: timedelta,
    ) -> None:
        self._wake, self._drift_check = wake, drift_check
        self._attendants: dict[Key, Attendant] = {}
        self.config_maps = ConfigMaps(client, wake)
        self.grants = Grants.from_environment()
        clusters.listen(self._cluster_changed)
        insides.listen(self._inside_changed)

    def of(self, cluster: Key, inside: Inside | None) -> Attendant:
        if cluster not in self._attendants:
            self._attendants[cluster] = Attendant(partial(self._wake, cluster), self._drift_check)
        self._attendants[cluster].attend(inside if inside and not inside.task.cancelling() else None)
        return self._attendants[cluster]

    def _inside_changed(self, cluster: Key) -> None:
        """A Workload's client is closed with it."""
        if attendant := self._attendants.get(cluster):
            self.of(cluster, attendant.inside)

    def _cluster_changed(self, cluster: Cluster, _: Cluster | None, new: Cluster | None) -> None:
        notes = cluster.metadata.annotations
        suspended = annotations.PREFIX + annotations.SUSPEND in notes and annotations.read(notes).suspended
        if new is None or new.deleting or suspended:
            self.config_maps.watch(cluster.key, ())
            if attendant := self._attendants.pop(cluster.key, None):
                attendant.attend(None)
