"""An SSH connection to one machine. Import this only when it is needed: paramiko is slow to load."""

import asyncio
import weakref
from collections.abc import Awaitable, Callable
from socket import socket
from typing import Any, cast

import paramiko

from boatyard import login
from boatyard.gateway.protocol import SshKeys

LOGIN_SECONDS = 60
LARGEST_PACKET = 1 << 20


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
                    self._stream, self._keys.client, self._keys.host, LOGIN_SECONDS
                )
                cast(_Policed, self._transport.sock).transport = weakref.proxy(self._transport)
            return self._transport

    def drop(self) -> None:
        """Ends every channel. Cancel whoever is waiting for `transport` first."""
        if self._transport:
            self._transport.close()
            self._transport = None

    async def _stream(self) -> socket:
        return _Policed(fileno=(await self._connect()).detach())


class _Policed(socket):
    """paramiko keeps all that it is sent, whatever window it has offered, and the guest's owner is root."""

    transport: Any = None
    _unchecked = 0

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if size > LARGEST_PACKET:
            raise paramiko.SSHException("the guest began an oversized packet")
        received = super().recv(size, flags)
        self._unchecked += len(received)
        if self.transport and self._unchecked > LARGEST_PACKET:
            self._unchecked = 0
            for channel in self.transport._channels.values():
                if len(channel.in_buffer) + len(channel.in_stderr_buffer) > channel.in_window_size:
                    raise paramiko.SSHException("the guest sent more than it was asked for")
        return received
