"""Runs libvirt's blocking calls off the event loop, over a link that is made again whenever it is lost."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeVar

import libvirt

from boatyard_drivers import rules
from boatyard_drivers.feed import Feed
from boatyard_drivers.libvirt.link import Link
from boatyard_drivers.libvirt.options import Options
from boatyard_drivers.protocol import DriverError, NoSuchMachine
from boatyard_drivers.remote.threads import in_own_thread
from boatyard_drivers.turns import SharedAttempt

CONNECT_SECONDS = 30
_CLOSE_SECONDS = 1

T = TypeVar("T")


class Caller:
    def __init__(self, options: Options, credentials: Mapping[str, str]) -> None:
        self._options, self._credentials = options, credentials
        self._link: Link | None = None
        self._connecting = SharedAttempt(self._connect)
        self._closed = False
        self.feed = Feed()

    def is_connected(self) -> bool:
        return self._link is not None and self._link.is_alive()

    async def call(self, work: Callable[[Link], T]) -> T:
        if self._closed:
            raise rules.closed()
        if (link := self._link) is None or not link.is_alive():
            try:
                link = await asyncio.wait_for(self._connecting.join(), CONNECT_SECONDS)
            except TimeoutError:
                raise DriverError(f"libvirt at {self._options.uri} does not answer.") from None
        return await self._in_thread(partial(work, link))

    async def close(self) -> None:
        self._closed = True
        self.feed.interrupt(str(rules.closed()))
        await self._connecting.abandon()
        await self._let_go()

    async def _connect(self) -> Link:
        loop = asyncio.get_running_loop()

        def tell(listener: Callable[[str], None], text: str) -> None:
            with suppress(RuntimeError):  # The loop has ended.
                loop.call_soon_threadsafe(listener, text)

        def connect() -> Link:
            lost = partial(tell, self.feed.interrupt, f"The connection to {self._options.uri} was lost.")
            link = Link(self._options, self._credentials, partial(tell, self.feed.publish), lost)
            if self._closed:
                link.close()
            return link

        await self._let_go()
        self._link = await self._in_thread(connect)
        return self._link

    async def _let_go(self) -> None:
        link, self._link = self._link, None
        if link:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._in_thread(link.close), _CLOSE_SECONDS)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        try:
            return await in_own_thread(work)
        except libvirt.libvirtError as error:
            kind = NoSuchMachine if error.get_error_code() == libvirt.VIR_ERR_NO_DOMAIN else DriverError
            raise kind(f"libvirt at {self._options.uri}: {error}") from None
