"""One reconcile of one object: steps note what they find, and the status is written once, at the end."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Generic, NamedTuple, TypeVar

from boatyard.api import conditions
from boatyard.api.base import Key, Resource
from boatyard.controllers.engine import events
from boatyard.controllers.engine.loop import Loop, now
from boatyard.controllers.engine.store import Store
from boatyard.errors import EXPECTED, BoatyardError, NeedsPerson
from boatyard.kube.client import Client
from boatyard.tasks import spawn
from boatyard_drivers.protocol import HostUnfit

R = TypeVar("R", bound=Resource)
RETRYING = "Retrying"
STALLED_REVIEW = timedelta(minutes=1)
"""A person's cure, such as installing QEMU, may change nothing that is watched."""


class Note(NamedTuple):
    reason: str
    message: str


class Waiting(Exception):
    """Ends a step that cannot go on yet. Whatever it waits for wakes the loop."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.note = Note(reason, message)


class Run(Generic[R]):
    def __init__(self, client: Client, store: Store[R], loop: Loop, resource: R) -> None:
        self.resource = resource.model_copy(update={"status": resource.status.model_copy(deep=True)})
        self.now = now()
        self.ready = Note("Ready", "")
        """What Ready says, if nothing is stalled or awaited."""
        self.stalls: list[Note] = []
        self.waits: list[Note] = []
        self._client, self._store, self._loop = client, store, loop
        self._error: Exception | None = None
        self._events: list[tuple[Note, bool]] = []
        self._saving = asyncio.Lock()

    async def perform(self, steps: Awaitable[None]) -> None:
        await self.step(steps)
        self.conclude()
        await self.save()
        if self._error:
            raise self._error

    async def step(self, work: Awaitable[None]) -> bool:
        """Whether it got through. If not, the status will say why, and other steps can go on."""
        try:
            await work
        except Waiting as waiting:
            self.waits.append(waiting.note)
        except NeedsPerson as error:
            self.stall(error.reason, str(error))
        except HostUnfit as error:
            self.stall("HostUnfit", str(error))
        except Exception as error:
            self._error = self._error or error
            cause = error if isinstance(error, EXPECTED) else "An internal error; see the controller's log."
            self.wait(RETRYING, str(cause) or "Something did not answer in time.")
        else:
            return True
        return False

    def wait(self, reason: str, message: str) -> None:
        self.waits.append(Note(reason, message))

    def stall(self, reason: str, message: str) -> None:
        self.stalls.append(Note(reason, message))
        self.review_at(now() + STALLED_REVIEW)

    def review_at(self, moment: datetime | None) -> None:
        if moment:
            self._loop.wake_at(self.resource.key, moment)

    def has_passed(self, moment: datetime) -> bool:
        """If it has not, there is another reconcile when it does."""
        if self.now < moment:
            self.review_at(moment)
        return self.now >= moment

    def condition(self, kind: str, holds: bool, reason: str, message: str = "") -> bool:
        """Returns whether that is news."""
        return conditions.record(self.resource.status, kind, holds, reason, message, now())

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Posted after the next save, so that a reconcile which fails and is repeated says it once."""
        self._events.append((Note(reason, message), warning))

    def show(self, reason: str, message: str) -> None:
        """What a save in mid-reconcile says is under way."""
        self._summarise(conditions.RECONCILING, Note(reason, message))

    def progress(self, reason: str) -> Callable[[str], None]:
        """For a long step: each message shows in the status at once."""

        async def save_quietly() -> None:
            with suppress(BoatyardError):  # The save at the end is the one that counts.
                await self.save()

        def report(message: str) -> None:
            self.show(reason, message)
            spawn(save_quietly())

        return report

    def conclude(self) -> None:
        self.resource.status.observed_generation = self.resource.metadata.generation
        if self.stalls:
            if self._summarise(conditions.STALLED, self.stalls[0]):
                self.event(*self.stalls[0], warning=True)
        elif self.waits:
            self._summarise(conditions.RECONCILING, self.waits[0])
        else:
            self._summarise(conditions.READY, self.ready)

    async def save(self) -> None:
        """Writes the status, if it differs. Steps call this to record something before they act on it."""
        async with self._saving:
            stored = self._store.get(self.resource.key)
            present = stored and stored.metadata.uid == self.resource.metadata.uid
            if stored and present and stored.status != self.resource.status:
                await self._store.replace(stored, "status", self.resource.status.body())
            for note, warning in self._events:
                events.post(self._client, self._store.kind, self.resource, *note, warning=warning)
            self._events.clear()

    def _summarise(self, kind: str, note: Note) -> bool:
        for other in {conditions.RECONCILING, conditions.STALLED} - {kind}:
            conditions.drop(self.resource.status, other)
        if kind != conditions.READY:
            self.condition(conditions.READY, False, *note)
        return self.condition(kind, True, *note)


def drive(store: Store[R], loop: Loop) -> None:
    """Wakes the loop for each change to one of its objects, except the status that it is writing."""

    def changed(known: R, old: R | None, new: R | None) -> None:
        if old and (new is None or new.deleting != old.deleting):
            loop.interrupt(known.key)
        elif not (old and new and loop.is_active(known.key) and same_request(old, new)):
            loop.wake(known.key)

    store.listen(changed)


def same_request(old: Resource, new: Resource) -> bool:
    """Whether the two differ in nothing that a user writes."""
    return (
        old.metadata.generation == new.metadata.generation
        and old.metadata.annotations == new.metadata.annotations
        and old.metadata.labels == new.metadata.labels
        and old.deleting == new.deleting
    )


def for_each(store: Store[R], reconcile: Callable[[R], Awaitable[None]]) -> Callable[[Key], Awaitable[None]]:
    """A reconcile for a loop that has nothing to do once its object is gone."""

    async def by_key(key: Key) -> None:
        if resource := store.get(key):
            await reconcile(resource)

    return by_key
