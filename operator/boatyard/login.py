"""Logs in to a guest over SSH, as root, with its cluster's keys only."""

import asyncio
import io
import logging
import math
import socket
import weakref
from collections.abc import Awaitable, Callable
from typing import Any

import paramiko
import tenacity

from boatyard.errors import BoatyardError
from boatyard_drivers.remote.threads import in_own_thread

HANDSHAKE_SECONDS = 60
LARGEST_PACKET = 1 << 20
BROKEN = (paramiko.SSHException, OSError, EOFError)

# paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class LoginFailed(BoatyardError):
    pass


class _Policed(socket.socket):
    """paramiko keeps all that it is sent, whatever window it has offered, and the guest's owner is root."""

    def __init__(self, stream: socket.socket, ration: float) -> None:
        super().__init__(fileno=stream.detach())
        self._ration = self._left = ration
        self._unchecked = 0
        self.transport: Any = None

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if size > LARGEST_PACKET:
            raise paramiko.SSHException("the guest began an oversized packet")
        if self._left <= 0:
            raise paramiko.SSHException(f"the guest sent more than {self._ration / 2**20:.0f}Mi")
        received = super().recv(size, flags)
        self._left -= len(received)
        self._unchecked += len(received)
        if self._unchecked > LARGEST_PACKET:
            self._unchecked = 0
            if self._is_overrun():
                raise paramiko.SSHException("the guest sent more than it was asked for")
        return received

    def send(self, data: Any, flags: int = 0, /) -> int:
        sent = super().send(data, flags)
        self._left += sent // 32  # for the acknowledgements of a long upload
        return sent

    def _is_overrun(self) -> bool:
        return not self.transport.authenticated or any(
            len(channel.in_buffer) + len(channel.in_stderr_buffer) > channel.in_window_size
            for channel in self.transport._channels.values()
        )


async def transport_to(
    connect: Callable[[], Awaitable[socket.socket]],
    client_key: str,
    host_key: str,
    seconds: float,
    ration: float = math.inf,
) -> paramiko.Transport:
    """Waits up to `seconds` for the guest to boot. `client_key` is private, and `host_key` public.

    A guest that has sent `ration` bytes is cut off.
    """
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(BROKEN),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(0.1),
        reraise=True,
    )
    try:
        async for attempt in retrying:
            with attempt:
                # A connection made before the guest's network is up stays silent; a busy guest is only slow.
                patience = 2 + attempt.retry_state.attempt_number / 5
                stream = _Policed(await connect(), ration)
                transport = await _handshake(stream, client_key, host_key, patience)
    except BROKEN as error:
        raise LoginFailed(f"no answer within {seconds:.0f} s ({error!r})") from error
    return transport


async def _handshake(stream: _Policed, client_key: str, host_key: str, patience: float) -> paramiko.Transport:
    transport = paramiko.Transport(stream)
    stream.transport = weakref.proxy(transport)
    try:
        await asyncio.wait_for(_greeting(stream), patience)
        await asyncio.wait_for(
            in_own_thread(lambda: _authenticate(transport, client_key, host_key)), HANDSHAKE_SECONDS
        )
    except BaseException:
        transport.close()
        stream.close()
        raise
    return transport


async def _greeting(stream: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(stream, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(stream)
    if not stream.recv(1, socket.MSG_PEEK):
        raise EOFError("nothing listens")


def _authenticate(transport: paramiko.Transport, client_key: str, host_key: str) -> None:
    transport.start_client()
    shown = transport.get_remote_server_key()
    if f"{shown.get_name()} {shown.get_base64()}" != host_key:
        raise LoginFailed("the machine does not have this cluster's host key")
    try:
        transport.auth_publickey("root", paramiko.Ed25519Key.from_private_key(io.StringIO(client_key)))
    except paramiko.AuthenticationException as error:
        if not transport.is_active():
            raise
        raise LoginFailed("the machine refuses this cluster's key") from error
