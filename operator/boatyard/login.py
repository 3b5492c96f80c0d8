"""Logs in to a guest over SSH, as root, with its cluster's keys only."""

import asyncio
import io
import logging
import socket
from collections.abc import Awaitable, Callable

import paramiko
import tenacity

from boatyard.errors import BoatyardError
from boatyard_drivers.remote.threads import in_own_thread

HANDSHAKE_SECONDS = 60
BROKEN = (paramiko.SSHException, OSError, EOFError)

# paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class LoginFailed(BoatyardError):
    pass


async def transport_to(
    connect: Callable[[], Awaitable[socket.socket]], client_key: str, host_key: str, seconds: float
) -> paramiko.Transport:
    """Waits up to `seconds` for the guest to boot. `client_key` is private, and `host_key` public."""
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
                transport = await _handshake(await connect(), client_key, host_key, patience)
    except BROKEN as error:
        raise LoginFailed(f"no answer within {seconds:.0f} s ({error!r})") from error
    return transport


async def _handshake(
    stream: socket.socket, client_key: str, host_key: str, patience: float
) -> paramiko.Transport:
    transport = paramiko.Transport(stream)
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
