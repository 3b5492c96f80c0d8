"""Bounds the memory and time that one API can take. A tenant can make its cluster answer anything."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp

from boatyard.errors import BoatyardError
from boatyard.kube.kinds import Object

TENANT = 128 << 20
MANAGEMENT = 4 << 30
_PER_BYTE, _PER_PART = 4, 80
"""One wide character makes a whole string take four bytes for each, and `{},` takes 72 once parsed."""
_PER_CHANGE = 128 << 10
"""However small it is, someone has to act on it."""


class TooLarge(BoatyardError):
    pass


class Held:
    """The weight of a followed list: as it was first, and the latest form of each object that changed."""

    def __init__(self, weight: int) -> None:
        self.weight = weight
        self._changed: dict[str, int] = {}

    def put(self, uid: str, weight: int) -> None:
        self.drop(uid)
        self._changed[uid] = weight
        self.weight += weight

    def drop(self, uid: str) -> None:
        self.weight -= self._changed.pop(uid, 0)


class Allowance:
    """Each reply must fit in it, and so must all the followed lists together."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lists: set[Held] = set()
        self._paid_until = 0.0

    @property
    def overdrawn(self) -> bool:
        return sum(held.weight for held in self._lists) > self._limit

    @contextmanager
    def holding(self, weight: int, path: str) -> Iterator[Held]:
        self._lists.add(held := Held(weight))
        try:
            if self.overdrawn:
                raise self.exceeded(path)
            yield held
        finally:
            self._lists.remove(held)

    async def read(self, response: aiohttp.ClientResponse) -> bytearray:
        """Counted as it arrives, and after decompression: a length in a header proves nothing."""
        text = bytearray()
        async for chunk in response.content.iter_any():
            text += chunk
            if _PER_BYTE * len(text) > self._limit:
                raise self.exceeded(response.url.path)
        return text

    def parse(self, text: bytes | bytearray, path: str) -> tuple[Object, int]:
        """The object, and its weight: about the most memory that it can take."""
        weight = _PER_BYTE * len(text) + _PER_PART * sum(map(text.count, b"{[,"))
        if weight > self._limit:
            raise self.exceeded(path)
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            parsed = None
        if not isinstance(parsed, dict):
            raise BoatyardError(f"The answer for {path} is not a Kubernetes object. Check what serves it.")
        return parsed, weight

    async def pace(self, weight: int) -> None:
        """For what the API sends unasked. After a burst, it gets its allowance once a second."""
        now = time.monotonic()
        self._paid_until = max(self._paid_until, now - 1) + (weight + _PER_CHANGE) / max(self._limit, TENANT)
        await asyncio.sleep(max(self._paid_until - now, 0))

    def exceeded(self, path: str) -> TooLarge:
        return TooLarge(
            f"The answer for {path} is too large: Boatyard gives a Kubernetes API {self._limit >> 20}Mi of "
            "memory. Delete some of those objects."
        )
