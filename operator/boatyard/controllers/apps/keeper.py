"""Keeps one cluster's add-ons and manifests applied, in the background."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from boatyard.api import apps
from boatyard.api.apps import AddonStatus
from boatyard.bootstrap import registry
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Guest
from boatyard.controllers.apps import addons, entries, storage
from boatyard.controllers.apps.applier import Applier
from boatyard.controllers.apps.entries import Entry, Source
from boatyard.controllers.digest import digest
from boatyard.controllers.engine.run import Note
from boatyard.errors import EXPECTED, NeedsPerson
from boatyard.kube.client import Client
from boatyard.tasks import spawn

log = logging.getLogger(__name__)
SHORTEST_PAUSE_SECONDS = 0.3
NAMES_SHOWN = 10
APPLYING = "Applying add-ons and manifests."


@dataclass(frozen=True, kw_only=True)
class Request:
    addons: list[str]
    """Those that run pods."""
    storage: bool | None
    sources: list[Source]

    @property
    def empty(self) -> bool:
        return not self.addons and self.storage is None and not self.sources

    @cached_property
    def digest(self) -> str:
        return digest([self.addons, self.storage, [source.digest for source in self.sources]])


@dataclass(frozen=True)
class Way:
    """Into a cluster."""

    client: Client | None
    """None if it has no API. Its manifests are then only read."""
    control_plane: Guest
    keys: ClusterKeys


@dataclass
class Outcome:
    faults: list[Note] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    addons: list[AddonStatus] | None = None

    @property
    def applied(self) -> bool:
        return not self.faults and not self.waits


class Keeper:
    def __init__(self, changed: Callable[[], None], drift_seconds: float) -> None:
        self._changed, self._drift_seconds = changed, drift_seconds
        self._addons, self._manifests = Applier("addons"), Applier("manifests")
        self._task: asyncio.Task[None] | None = None
        self._digest = ""
        self.outcome: Outcome | None = None
        """Of the latest request. It outlasts sleep."""
        self.notices: list[str] = []
        """Of what was left behind. For the caller to empty."""

    def keep(self, request: Request, way: Way) -> None:
        if request.digest != self._digest:
            self.rest()
            self._digest, self.outcome = request.digest, None
        if self._task is None:
            self._task = spawn(self._keep(request, way))

    def rest(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None

    async def _keep(self, request: Request, way: Way) -> None:
        shipped = [entry for name in request.addons for entry in addons.objects(name)]
        objects, faults = await asyncio.to_thread(entries.of_sources, request.sources, shipped)
        unread = [Note("InvalidManifest", fault) for fault in faults]
        if way.client is None:
            self._report(Outcome(unread, [], [AddonStatus(name=name, ready=True) for name in request.addons]))
            return
        unsettled_since = time.monotonic()
        while True:
            outcome = Outcome(list(unread))
            try:
                await self._converge(way, way.client, request, objects, outcome)
                self._report(outcome)
            except Exception as error:
                self._failed(outcome, error)
            # What is not done is tried again soon at first, and then ever less often.
            pause = min(
                SHORTEST_PAUSE_SECONDS + (time.monotonic() - unsettled_since) / 4, self._drift_seconds
            )
            if outcome.applied and all(each.ready for each in outcome.addons or ()):
                pause, unsettled_since = self._drift_seconds, time.monotonic() + self._drift_seconds
            await asyncio.sleep(pause)

    async def _converge(
        self, way: Way, client: Client, request: Request, objects: list[Entry], outcome: Outcome
    ) -> None:
        whole = not outcome.faults
        await storage.converge(client, request.storage)
        outcome.addons = [await addons.state(client, name) for name in request.addons]
        due = []
        for state in outcome.addons:
            needy = (
                state.name == apps.REGISTRY and not state.ready and await addons.lacks_image(client, state)
            )
            if not needy or await self._send_registry(way, outcome):
                due += addons.due(state)
        for reason, result in (
            ("AddonFailed", await self._addons.converge(client, due)),
            ("ManifestRefused", await self._manifests.converge(client, objects, whole=whole)),
        ):
            outcome.faults += [Note(reason, fault) for fault in result.faults]
            outcome.waits += result.waits
        await self._tidy_up(way)

    async def _send_registry(self, way: Way, outcome: Outcome) -> bool:
        def progress(message: str) -> None:
            if self.outcome is None or self.outcome.waits:
                self._report(Outcome(waits=[message]))

        try:
            await registry.send(way.control_plane, way.keys, progress)
        except NeedsPerson as error:
            outcome.faults.append(Note(error.reason, str(error)))
            return False
        return True

    async def _tidy_up(self, way: Way) -> None:
        if spared := [*self._addons.spared, *self._manifests.spared]:
            listed = ", ".join(map(str, spared[:NAMES_SHOWN])) + ", ..." * (len(spared) > NAMES_SHOWN)
            self.notices.append(
                f"No longer applied, but not deleted, as they may hold data or were there before: {listed}. "
                "Delete them with kubectl if you mean to."
            )
        if any(ref.kind == "Deployment" and ref.name == apps.REGISTRY for ref in self._addons.removed):
            await registry.take_back(way.control_plane, way.keys)
            self.notices.append(apps.LEFT_BEHIND[apps.REGISTRY])
        for applier in (self._addons, self._manifests):
            applier.spared.clear()
            applier.removed.clear()

    def _failed(self, outcome: Outcome, error: Exception) -> None:
        if isinstance(error, NeedsPerson):
            outcome.faults.append(Note(error.reason, str(error)))
        elif isinstance(error, EXPECTED):
            outcome.waits.append(str(error))
        else:
            log.error("Cannot apply add-ons and manifests", exc_info=error)
            outcome.waits.append("An internal error; see the controller's log.")
        # A look for drift that could not be made has found none.
        if outcome.faults or not (self.outcome and self.outcome.applied):
            self._report(outcome)

    def _report(self, outcome: Outcome) -> None:
        if outcome != self.outcome or self.notices:
            self.outcome = outcome
            self._changed()
