"""Drives the gateway of this home, and keeps it running."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.gateway.mounts.protocol import OUTCOMES, SHARES, Outcome, Share
from boatyard.gateway.protocol import BOUND, LINE_LIMIT, LOG, ROUTE, SOCKET, USAGE, Bound, Route, Usage
from boatyard_drivers.files import make_private
from boatyard_drivers.sockets import connect_unix

_ANSWER_SECONDS = 30
RESTART_WAIT_SECONDS = 1.0
"""Leaves a supervisor the first try, and lets `boatyard down` finish."""


class Gateway:
    def __init__(self, *, starts_it: bool = True) -> None:
        self._starts_it = starts_it
        self._home = paths.home()
        self._calls = asyncio.Semaphore(32)
        self._starting = asyncio.Lock()
        self._connections: set[asyncio.StreamWriter] = set()
        self._closed = False

    async def ensure_running(self) -> None:
        started: subprocess.Popen[bytes] | None = None
        try:
            async with self._starting, asyncio.timeout(_ANSWER_SECONDS):
                while not await self._answers():
                    if started and started.returncode:
                        raise BoatyardError(f"The gateway could not start. See {self._home / LOG}.")
                    # One that found the lock taken ends with 0, and the holder may have been leaving.
                    if self._starts_it and (not started or started.returncode == 0):
                        started = self._spawn()
                    await asyncio.sleep(0.02)
        except OSError as error:
            cause = str(error) or "it does not answer"
            raise BoatyardError(f"The gateway could not start: {cause}. See {self._home / LOG}.") from error

    async def set_route(self, route: Route) -> int:
        """The port in use: the one that the route already has, else the wanted one, else a free one."""
        return int(await self._call("set_route", route=ROUTE.dump_python(route, mode="json")))

    async def remove_route(self, identity: str) -> None:
        await self._call("remove_route", identity=identity)

    async def identities(self) -> set[str]:
        return set(await self._call("identities"))

    async def forwards(self, identity: str) -> dict[str, Bound]:
        """What became of the route's forwards, by name."""
        return BOUND.validate_python(await self._call("forwards", identity=identity))

    async def share(self, identity: str, shares: dict[str, Share]) -> dict[str, Outcome]:
        """Makes these the cluster's only shares. A later change of an outcome is an event."""
        wanted = SHARES.dump_python(shares, mode="json")
        return OUTCOMES.validate_python(await self._call("share", identity=identity, shares=wanted))

    async def sharing(self) -> set[str]:
        """The identities that have shares."""
        return set(await self._call("sharing"))

    async def usage(self, identity: str) -> Usage:
        return USAGE.validate_python(await self._call("usage", identity=identity))

    async def events(self) -> AsyncIterator[str | None]:
        """An identity that has a client waiting or a new port. None means that anything may have changed."""
        while not self._closed:
            with suppress(BoatyardError, OSError):
                await self.ensure_running()
                async with self._request("events") as replies:
                    while True:
                        yield await _result(replies)
            if not self._closed:
                await asyncio.sleep(RESTART_WAIT_SECONDS)

    async def close(self) -> None:
        """Ends `events`. The gateway keeps running."""
        self._closed = True
        for connection in self._connections:
            connection.close()

    async def _answers(self) -> bool:
        with suppress(BoatyardError):
            await self._call("ping")
            return True
        return False

    async def _call(self, call: str, **arguments: object) -> Any:
        try:
            async with (
                self._calls,
                asyncio.timeout(_ANSWER_SECONDS),
                self._request(call, **arguments) as replies,
            ):
                return await _result(replies)
        except OSError as error:
            raise BoatyardError(f"The gateway does not answer. See {self._home / LOG}.") from error

    @asynccontextmanager
    async def _request(self, call: str, **arguments: object) -> AsyncIterator[asyncio.StreamReader]:
        stream = connect_unix(self._home / SOCKET)
        reader, writer = await asyncio.open_unix_connection(sock=stream, limit=LINE_LIMIT)
        self._connections.add(writer)
        try:
            with closing(writer):
                writer.write(json.dumps({"call": call, **arguments}).encode() + b"\n")
                yield reader
        finally:
            self._connections.discard(writer)

    def _spawn(self) -> subprocess.Popen[bytes]:
        make_private(self._home)
        (self._home / LOG).touch(0o600)
        with (self._home / LOG).open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "boatyard.gateway"],
                cwd="/",
                env=os.environ | {"BOATYARD_HOME": str(self._home), "BOATYARD_CACHE": str(paths.cache())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()  # So that it leaves no zombie.
        return process


async def _result(replies: asyncio.StreamReader) -> Any:
    line = await replies.readline()
    if not line.endswith(b"\n"):
        raise ConnectionResetError
    reply = json.loads(line)
    if "error" in reply:
        raise BoatyardError(f"The gateway refused: {reply['error']}")
    return reply["result"]
