"""Keeps one share served: its file server running, and its machine connected to that."""

import asyncio
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from boatyard import paths
from boatyard.errors import EXPECTED
from boatyard.gateway.mounts import tunnel
from boatyard.gateway.mounts.children import child
from boatyard.gateway.mounts.protocol import Outcome, Share, Standing
from boatyard.gateway.upstream import Upstream
from boatyard_drivers.files import make_private
from boatyard_drivers.protocol import SSH_PORT
from boatyard_drivers.sockets import listen_unix

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0
TRIES_UNREPORTED = 5


class Keeper:
    def __init__(self, share: Share, folder: Path, upstream: Upstream, changed: Callable[[], None]) -> None:
        self.share, self.outcome = share, Outcome(Standing.STARTING)
        self._folder, self._upstream, self._changed = folder, upstream, changed
        self._failures = 0
        self.task = asyncio.create_task(self._keep())

    async def _keep(self) -> None:
        try:
            while True:
                try:
                    await self._serve()
                except EXPECTED as error:
                    self._report(Standing.FAILING, str(error))
                await asyncio.sleep(LONGEST_PAUSE_SECONDS)
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    async def _serve(self) -> None:
        orders = {
            "directory": self.share.directory,
            "roots": self.share.roots,
            "hidden": [str(paths.home()), str(paths.cache())],
            "writable": self.share.writable,
        }
        command = sys.executable, "-P", "-m", "boatyard.gateway.sftp", json.dumps(orders)
        make_private(self._folder)
        with listen_unix(self._folder / tunnel.SOCKET) as listener:
            async with child(*command, stdin=listener, stdout=asyncio.subprocess.PIPE) as server:
                assert server.stdout
                verdict = await server.stdout.readline()
                if verdict == b"\n":
                    self._report(Standing.SERVED)
                    connecting = asyncio.create_task(self._stay_connected())
                    try:
                        await server.wait()
                    finally:
                        connecting.cancel()
                        await asyncio.wait([connecting])
        if refusal := verdict.decode().strip():
            self._report(Standing.REFUSED, refusal)
        else:
            self._report(Standing.FAILING, "Its file server has ended. See the gateway's log.")

    async def _stay_connected(self) -> None:
        while True:
            try:
                driver = await self._upstream.driver(self.share.driver, self.share.settings)
                if driver.capabilities.simulated:
                    return
                with await driver.connect(self.share.machine_id, SSH_PORT) as stream:
                    why = await tunnel.hold(stream, self.share, self._folder, self._attached)
            except EXPECTED as error:
                why = str(error)
            if self._failures == TRIES_UNREPORTED:
                self._report(Standing.FAILING, f"The node cannot be reached: {why}")
            await asyncio.sleep(
                min(FIRST_PAUSE_SECONDS * 2 ** min(self._failures, 10), LONGEST_PAUSE_SECONDS)
            )
            self._failures += 1

    def _attached(self) -> None:
        self._failures = 0
        self._report(Standing.SERVED)

    def _report(self, standing: Standing, why: str = "") -> None:
        if self.outcome != (outcome := Outcome(standing, why)):
            self.outcome = outcome
            self._changed()
