"""Watches one cluster's Services, and tells its LoadBalancers their addresses."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from pydantic import ValidationError

from boatyard.api.service import Service
from boatyard.bootstrap.together import together
from boatyard.errors import EXPECTED
from boatyard.kube.client import Client, NotFound
from boatyard.kube.kinds import SERVICE, Object
from boatyard.tasks import spawn

log = logging.getLogger(__name__)
RETRY_SECONDS = 2


class ServiceWatch:
    def __init__(self, client: Client, changed: Callable[[], None], delay: float) -> None:
        self._client, self._changed = client, changed
        self._unwritten: dict[tuple[str, str], Object] = {}
        self._asked = asyncio.Event()
        self._objects: Mapping[str, Object] | None = None
        self.task = spawn(self._run(delay))

    @cached_property
    def seen(self) -> dict[tuple[str, str], Service] | None:
        """Read when asked for, so that a burst of changes costs one reading and not one for each."""
        if self._objects is None:
            return None
        return {service.key: service for service in _readable(self._objects.values())}

    def advertise(self, statuses: Mapping[tuple[str, str], Object]) -> None:
        """Merge patches, in place of any that are not written yet."""
        self._unwritten = dict(statuses)
        self._asked.set()

    async def _run(self, delay: float) -> None:
        await asyncio.sleep(delay)
        while True:
            try:
                await together(self._follow(), self._write())
            except Exception as error:
                level = logging.DEBUG if isinstance(error, EXPECTED) else logging.ERROR
                log.log(level, "Lost sight of the Services of %s", self._client.server, exc_info=error)
            await asyncio.sleep(RETRY_SECONDS)

    async def _follow(self) -> None:
        async for objects in self._client.follow(SERVICE):
            self._objects = objects
            vars(self).pop("seen", None)
            self._changed()

    async def _write(self) -> None:
        while True:
            await self._asked.wait()
            self._asked.clear()
            while self._unwritten:
                (namespace, name), status = self._unwritten.popitem()
                with suppress(NotFound):
                    await self._client.patch(
                        SERVICE, name, namespace, {"status": status}, subresource="status"
                    )
                await asyncio.sleep(0.1)  # Bounds a quarrel with another load balancer.


def _readable(objects: Iterable[Object]) -> Iterable[Service]:
    for body in objects:
        with suppress(ValidationError):
            yield Service.model_validate(body)
