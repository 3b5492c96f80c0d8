"""Carries clients to addresses inside one cluster, over one SSH connection that lasts while it is in use."""

import asyncio
import socket
from functools import partial

import paramiko

from boatyard import login
from boatyard.gateway.channels import relay_channel
from boatyard.gateway.links import LOGIN_SECONDS, Link
from boatyard_drivers.remote.threads import in_own_thread

IDLE_SECONDS = 300
"""paramiko wakes ten times a second for as long as it is connected."""
OPEN_SECONDS = 30
RETRY_SECONDS = 0.5


class Tunnel:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._users = 0
        self._idle: asyncio.TimerHandle | None = None

    async def carry(self, client: socket.socket, target: tuple[str, int], patience: float) -> None:
        """While the target refuses, it is tried again for `patience` seconds."""
        self._users += 1
        if self._idle:
            self._idle.cancel()
        try:
            # Clients queue for a login that fails, and must not each wait out the others' tries.
            async with asyncio.timeout(patience + LOGIN_SECONDS + OPEN_SECONDS):
                channel = await self._open(target, patience)
            if channel:
                await relay_channel(client, channel)
        finally:
            self._users -= 1
            if not self._users:
                self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._link.drop)

    def close(self) -> None:
        self._link.drop()

    async def _open(self, target: tuple[str, int], patience: float) -> paramiko.Channel | None:
        loop = asyncio.get_running_loop()
        deadline, broken_before = loop.time() + patience, False
        while True:
            transport = await self._link.transport()
            opening = partial(transport.open_channel, "direct-tcpip", target, ("", 0), timeout=OPEN_SECONDS)
            try:
                return await in_own_thread(opening)
            except login.BROKEN:
                # That a guest has rebooted shows only when something is sent to it.
                if not transport.is_active() and not broken_before:
                    broken_before = True
                elif loop.time() < deadline:
                    await asyncio.sleep(RETRY_SECONDS)
                else:
                    return None
