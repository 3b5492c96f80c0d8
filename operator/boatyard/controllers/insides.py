"""Keeps watch on the inside of every cluster whose control plane is awake."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from boatyard.api.base import Key
from boatyard.api.nodeclaim import NodeClaim
from boatyard.bootstrap.protocol import Guest, Observation, Workload
from boatyard.controllers.drivers import Drivers
from boatyard.controllers.engine.loop import now
from boatyard.controllers.keyring import Keyring
from boatyard.tasks import spawn

FIRST_LOOK_SECONDS = 15


class Inside:
    def __init__(self, workload: Workload, run: object, changed: Callable[[], None]) -> None:
        self.workload = workload
        self.run = run
        self.seen = Observation(api=False)
        self.api_since = now()
        """Nothing can be held against a node for the time before."""
        self.empty_since: dict[str, datetime] = {}
        """By node. To forget these only puts a scale-down off."""
        self.looked = asyncio.Event()
        self._changed = changed
        self.task = spawn(self._observe())

    async def _observe(self) -> None:
        try:
            async for observation in self.workload.observe():
                if observation.api and not self.seen.api:
                    self.api_since = now()
                news, self.seen = observation != self.seen, observation
                self.looked.set()
                if news:
                    self._changed()
        finally:
            self.looked.set()
            await self.workload.close()


class Insides:
    def __init__(self, drivers: Drivers, keyring: Keyring) -> None:
        self._drivers, self._keyring = drivers, keyring
        self._watched: dict[Key, Inside] = {}
        self._listeners: list[Callable[[Key], None]] = []

    def listen(self, listener: Callable[[Key], None]) -> None:
        """It gets the key of a Cluster in which something changed, or which went out of sight."""
        self._listeners.append(listener)

    async def of(self, control_plane: NodeClaim | None) -> Inside | None:
        """The inside, if its API answers."""
        if control_plane is None or not control_plane.awake:
            return None
        cluster, spec = control_plane.cluster, control_plane.spec
        opened = self._drivers[spec.host]
        run = spec.machine_id, control_plane.status.run, opened
        inside = self._watched.get(cluster)
        if inside is None or inside.run != run or inside.task.done():
            self.close(cluster)
            workload = opened.guests.workload(
                self._keyring[spec.identity], Guest(opened.driver, spec.machine_id)
            )
            inside = self._watched[cluster] = Inside(workload, run, lambda: self._announce(cluster))
        # A controller that has just started must not call a cluster down before it has looked.
        if control_plane.settled and not inside.looked.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(inside.looked.wait(), FIRST_LOOK_SECONDS)
            inside.looked.set()
        return inside if inside.seen.api else None

    def trouble(self, cluster: Key) -> str:
        inside = self._watched.get(cluster)
        return inside.seen.trouble if inside else ""

    def close(self, cluster: Key) -> None:
        if inside := self._watched.pop(cluster, None):
            inside.task.cancel()
            inside.looked.set()
            self._announce(cluster)

    def _announce(self, cluster: Key) -> None:
        for listener in self._listeners:
            listener(cluster)
