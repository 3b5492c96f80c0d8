"""Answers the control socket."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from boatyard.errors import EXPECTED
from boatyard.gateway.mounts.protocol import OUTCOMES, SHARES
from boatyard.gateway.mounts.service import Mounts
from boatyard.gateway.protocol import BOUND, LINE_LIMIT, MALFORMED, SOCKET, USAGE, read_route
from boatyard.gateway.routes import Routes
from boatyard_drivers.sockets import listen_unix

_UNREAD_LIMIT = 1 << 20


class _Control:
    def __init__(self, home: Path) -> None:
        self.routes = Routes(home / "routes", self._announce)
        self.mounts = Mounts(home / "gateway-mounts", self._announce)
        self.subscribers: set[asyncio.StreamWriter] = set()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.CancelledError):
            try:
                request = json.loads(await reader.readline())
                _send(writer, {"result": self._answer(request)})
            except EXPECTED as error:
                _send(writer, {"error": str(error)})
                return
            except MALFORMED:
                _send(writer, {"error": "It did not understand. Run `boatyard down`, then `boatyard up`."})
                return
            if request["call"] == "events":
                self.subscribers.add(writer)
                try:
                    await reader.read(1)
                finally:
                    self.subscribers.discard(writer)

    def _answer(self, request: dict[str, Any]) -> object:
        match request["call"]:
            case "ping" | "events":
                return None
            case "set_route":
                return self.routes.put(read_route(request["route"]))
            case "remove_route":
                self.routes.remove(request["identity"])
                return None
            case "identities":
                return self.routes.identities()
            case "forwards":
                return BOUND.dump_python(self.routes.forwards(request["identity"]), mode="json")
            case "share":
                outcomes = self.mounts.put(request["identity"], SHARES.validate_python(request["shares"]))
                return OUTCOMES.dump_python(outcomes, mode="json")
            case "sharing":
                return self.mounts.identities()
            case "usage":
                return USAGE.dump_python(self.routes.usage(request["identity"]), mode="json")
            case unknown:
                raise KeyError(unknown)

    def _announce(self, identity: str) -> None:
        for subscriber in self.subscribers:
            if subscriber.transport.get_write_buffer_size() > _UNREAD_LIMIT:
                subscriber.transport.abort()  # It looks at everything when it reconnects.
            else:
                _send(subscriber, {"result": identity})


def _send(writer: asyncio.StreamWriter, reply: dict[str, object]) -> None:
    writer.write(json.dumps(reply).encode() + b"\n")


@asynccontextmanager
async def serving(home: Path) -> AsyncIterator[None]:
    """The caller holds the home's gateway lock."""
    control = _Control(home)
    control.routes.restore()
    listener = listen_unix(home / SOCKET)
    server = await asyncio.start_unix_server(control.converse, sock=listener, limit=LINE_LIMIT, backlog=4096)
    try:
        yield
    finally:
        server.close()
        for subscriber in control.subscribers:
            subscriber.close()
        await control.mounts.close()
        await control.routes.close()
