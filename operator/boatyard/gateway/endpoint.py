"""One cluster's ports: whom they let through, whom they hold, and how much they are used."""

import asyncio
import logging
import socket
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from boatyard.errors import BoatyardError
from boatyard.gateway import lobby
from boatyard.gateway.forwards import Forwards
from boatyard.gateway.hello import Kind
from boatyard.gateway.listener import Listener
from boatyard.gateway.protocol import Forward, Route, SshKeys, State, Usage
from boatyard.gateway.relay import relay
from boatyard.gateway.upstream import Upstream
from boatyard_drivers.protocol import API_PORT, SSH_PORT, DriverError

if TYPE_CHECKING:
    from boatyard.gateway.tunnel import Tunnel

HOLD_SECONDS = 120.0
MOST_CLIENTS = 512
"""With this many connections, a cluster's apps take no more: each of theirs costs two threads."""
_log = logging.getLogger(__name__)


class Endpoint:
    def __init__(
        self, route: Route, waiting_room: lobby.Lobby, upstream: Upstream, announce: Callable[[str], None]
    ) -> None:
        self._lobby, self._upstream, self._announce = waiting_room, upstream, announce
        self._listener = Listener(route.address, route.port, self._accept)
        self._clients: set[asyncio.Task[None]] = set()
        self._relaying: set[asyncio.Task[None]] = set()
        self._held: set[asyncio.Event] = set()
        self._tunnel: Tunnel | None = None
        self.forwards = Forwards(self._accept_for_app)
        self.route = self._as_bound(route)
        self.usage = Usage(last_used=None, open_connections=0, counting_since=datetime.now(UTC))

    def update(self, route: Route) -> None:
        """The port stays, if it can."""
        if route.address != self.route.address:
            old, self._listener = self._listener, Listener(route.address, self.route.port, self._accept)
            old.close()
        before, self.route = self.route, self._as_bound(route)
        if route.state is not State.OPEN or route.machine_id != before.machine_id:
            for task in self._relaying:
                task.cancel()
            self._close_tunnel()
        if route.state is not State.HELD:
            for released in self._held:
                released.set()

    def close(self) -> None:
        self._listener.close()
        self.forwards.update(())
        for task in self._clients:
            task.cancel()
        self._close_tunnel()

    def _as_bound(self, route: Route) -> Route:
        return replace(route, port=self._listener.port, forwards=self.forwards.update(route.forwards))

    def _accept(self, client: socket.socket) -> None:
        if self.route.state is State.CLOSED:
            client.close()
        else:
            self._attend(client, self._serve(client))

    def _accept_for_app(self, client: socket.socket, forward: Forward) -> None:
        keys, full = self.route.keys, self.usage.open_connections >= MOST_CLIENTS
        if self.route.state is State.CLOSED or full or not (keys and forward.target):
            client.close()
        else:
            self._attend(client, self._serve_app(client, (forward.target, forward.target_port), keys))

    def _attend(self, client: socket.socket, service: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(service)
        self._clients.add(task)
        task.add_done_callback(self._clients.discard)
        task.add_done_callback(self._relaying.discard)
        task.add_done_callback(lambda _: client.close())

    async def _serve(self, client: socket.socket) -> None:
        with suppress(OSError):  # The client left, or ran out of time.
            hello, opening = await self._lobby.greet(client)
            named = hello.server_name == self.route.identity.lower()
            if self.route.state is not State.OPEN and not (named and self.route.state is State.HELD):
                return
            with self._counted() if named or hello.kind is Kind.SSH else nullcontext():
                if self.route.state is State.HELD:
                    await self._hold(client)
                if self.route.state is State.OPEN:
                    async with asyncio.timeout(lobby.PATIENCE_SECONDS if hello.kind is Kind.JUNK else None):
                        await self._forward(client, SSH_PORT if hello.kind is Kind.SSH else API_PORT, opening)

    async def _serve_app(self, client: socket.socket, target: tuple[str, int], keys: SshKeys) -> None:
        """Every connection counts, for in some protocols the client says nothing until the server has."""
        with suppress(OSError), self._counted():
            if held := self.route.state is State.HELD:
                await self._hold(client)
            if self.route.state is State.OPEN:
                with self._passing_through():
                    # After a boot, the app is up later than the machine.
                    await self._open_tunnel(keys).carry(client, target, HOLD_SECONDS if held else 0)

    def _open_tunnel(self, keys: SshKeys) -> "Tunnel":
        from boatyard.gateway.links import Link
        from boatyard.gateway.tunnel import Tunnel

        if self._tunnel is None:
            self._tunnel = Tunnel(Link(partial(self._connect, SSH_PORT), keys))
        return self._tunnel

    def _close_tunnel(self) -> None:
        if self._tunnel:
            self._tunnel.close()
            self._tunnel = None

    async def _hold(self, client: socket.socket) -> None:
        """Until the route changes, or the client gives up."""
        released, loop = asyncio.Event(), asyncio.get_running_loop()

        def look_for_hang_up() -> None:
            loop.remove_reader(client)
            with suppress(OSError):
                if client.recv(1, socket.MSG_PEEK):
                    return
            released.set()

        self._held.add(released)
        loop.add_reader(client, look_for_hang_up)
        self._announce(self.route.identity)
        try:
            async with asyncio.timeout(HOLD_SECONDS):
                await released.wait()
        finally:
            loop.remove_reader(client)
            self._held.discard(released)

    async def _forward(self, client: socket.socket, port: int, opening: bytes) -> None:
        with self._passing_through(), await self._connect(port) as guest:
            await relay(client, guest, opening)

    async def _connect(self, port: int) -> socket.socket:
        return await self._upstream.connect(self.route, port)

    @contextmanager
    def _passing_through(self) -> Iterator[None]:
        """From here on, the client is cut off when the machine sleeps."""
        if task := asyncio.current_task():
            self._relaying.add(task)
        try:
            yield
        except (DriverError, BoatyardError) as error:
            _log.warning("Cannot reach cluster %s: %s", self.route.identity, error)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        self._count(+1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        connections = self.usage.open_connections + change
        self.usage = replace(self.usage, last_used=datetime.now(UTC), open_connections=connections)
