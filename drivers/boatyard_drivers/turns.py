"""Work that cannot be called back once another program has it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from boatyard_drivers import rules

T = TypeVar("T")


class Turns:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._running: set[asyncio.Future[Any]] = set()

    async def take(self, name: str, work: Callable[[], Awaitable[T]]) -> T:
        """One at a time for each name. Work that has begun keeps its turn even if the caller is cancelled."""
        lock = self._locks.setdefault(name, asyncio.Lock())
        await lock.acquire()
        running = asyncio.ensure_future(work())
        self._running.add(running)
        running.add_done_callback(self._running.remove)
        running.add_done_callback(_note_outcome)
        running.add_done_callback(lambda _: lock.release())
        return await asyncio.shield(running)


class SharedAttempt(Generic[T]):
    """Callers that come while it is under way share its outcome, and do not each wait out a dead host."""

    def __init__(self, work: Callable[[], Awaitable[T]]) -> None:
        self._work = work
        self._running: asyncio.Future[T] | None = None

    async def join(self) -> T:
        if self._running is None or self._running.done():
            self._running = asyncio.ensure_future(self._work())
            self._running.add_done_callback(_note_outcome)
        running = self._running
        await asyncio.wait([running])
        if running.cancelled():
            raise rules.closed()
        return running.result()

    async def abandon(self) -> None:
        if self._running and self._running.cancel():
            await asyncio.wait([self._running])


async def for_all(works: Iterable[Awaitable[None]]) -> None:
    """One that fails is raised only once the others are done."""
    for outcome in await asyncio.gather(*works, return_exceptions=True):
        if outcome:
            raise outcome


def _note_outcome(running: asyncio.Future[Any]) -> None:
    """Its callers may be gone, and asyncio would log its failure as forgotten."""
    if not running.cancelled():
        running.exception()
