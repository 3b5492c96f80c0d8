"""A keyed queue: one reconcile at a time for each key, and any number of keys at once."""

import asyncio
import heapq
import itertools
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from boatyard.api.base import Key
from boatyard.controllers import metrics
from boatyard.errors import EXPECTED
from boatyard.tasks import spawn

log = logging.getLogger(__name__)

FIRST_RETRY = timedelta(milliseconds=200)
LONGEST_RETRY = timedelta(seconds=30)
CLOCK_CHECK_SECONDS = 1.0
"""Timers stand still while a laptop sleeps, so deadlines are held against the wall clock this often."""

Reconcile = Callable[[Key], Awaitable[None]]


def now() -> datetime:
    return datetime.now(UTC)


class Loop:
    def __init__(self, name: str) -> None:
        self.name = name
        self._seconds = metrics.RECONCILE_SECONDS.labels(name)
        self._errors = metrics.RECONCILE_ERRORS.labels(name)
        self._reconcile: Reconcile | None = None
        self._woken: set[Key] = set()
        self._active: dict[Key, asyncio.Task[None]] = {}
        self._failures: Counter[Key] = Counter()
        self._due: dict[Key, datetime] = {}
        self._alarms: list[tuple[datetime, int, Key]] = []
        self._tiebreak = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    def start(self, reconcile: Reconcile) -> None:
        """Until now, wakes were only remembered. A reconcile that raises is tried again, ever later."""
        self._reconcile = reconcile
        for key in list(self._woken):
            self.wake(key)

    def wake(self, key: Key) -> None:
        self._woken.add(key)
        if self._reconcile and key not in self._active:
            self._active[key] = spawn(self._work(self._reconcile, key))
            self._active[key].add_done_callback(lambda _: self._rest(key))

    def wake_at(self, key: Key, moment: datetime) -> None:
        """The earliest request wins. Each reconcile starts with none, and asks for what it still needs."""
        if key not in self._due or moment < self._due[key]:
            self._due[key] = moment
            heapq.heappush(self._alarms, (moment, next(self._tiebreak), key))
            self._set_timer()

    def interrupt(self, key: Key) -> None:
        """Abandons the reconcile that is under way, if any, for a new one."""
        task = self._active.get(key)
        if task and task is not asyncio.current_task():
            task.cancel()
        self.wake(key)

    def is_active(self, key: Key) -> bool:
        return key in self._active

    async def _work(self, reconcile: Reconcile, key: Key) -> None:
        self._woken.discard(key)
        self._due.pop(key, None)
        try:
            with self._seconds.time():
                await reconcile(key)
        except Exception as error:
            self._errors.inc()
            log.warning("%s %s: %s", self.name, key, error, exc_info=not isinstance(error, EXPECTED))
            self.wake_at(key, now() + min(FIRST_RETRY * 2 ** min(self._failures[key], 10), LONGEST_RETRY))
            self._failures[key] += 1
        else:
            del self._failures[key]

    def _rest(self, key: Key) -> None:
        del self._active[key]
        if key in self._woken:
            self.wake(key)

    def _ring(self) -> None:
        while self._alarms and self._alarms[0][0] <= now():
            moment, _, key = heapq.heappop(self._alarms)
            if self._due.get(key) == moment:
                del self._due[key]
                self.wake(key)
        self._set_timer()

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if len(self._alarms) > 4 * len(self._due) + 64:
            self._alarms = sorted((moment, next(self._tiebreak), key) for key, moment in self._due.items())
        if self._alarms:
            seconds = min((self._alarms[0][0] - now()).total_seconds(), CLOCK_CHECK_SECONDS)
            self._timer = asyncio.get_running_loop().call_later(seconds, self._ring)
