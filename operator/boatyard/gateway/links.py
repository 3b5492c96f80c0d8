"""An SSH connection to one machine. Import this only when it is needed: paramiko is slow to load."""

import asyncio
from collections.abc import Awaitable, Callable
from socket import socket

import paramiko

from boatyard import login
from boatyard.gateway.protocol import SshKeys

LOGIN_SECONDS = 60


class Link:
    def __init__(self, connect: Callable[[], Awaitable[socket]], keys: SshKeys) -> None:
        """`connect` opens a stream to the machine's SSH port."""
        self._connect, self._keys = connect, keys
        self._logging_in = asyncio.Lock()
        self._transport: paramiko.Transport | None = None

    async def transport(self) -> paramiko.Transport:
        """Logs in at the first use, and again after a break. Raises LoginFailed or DriverError."""
        async with self._logging_in:
            if self._transport is None or not self._transport.is_active():
                self._transport = await login.transport_to(
                    self._connect, self._keys.client, self._keys.host, LOGIN_SECONDS
                )
            return self._transport

    def drop(self) -> None:
        """Ends every channel. Cancel whoever is waiting for `transport` first."""
        if self._transport:
            self._transport.close()
            self._transport = None
