"""Joins a socket to an SSH channel. paramiko blocks, so each direction has a thread."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

import paramiko

from boatyard.gateway.relay import LINGER_SECONDS, relay
from boatyard.login import BROKEN

_CHUNK = 64 << 10


async def relay_channel(client: socket.socket, channel: paramiko.Channel) -> None:
    """Until both directions have ended. It closes the channel, and not `client`, which must not block."""
    sender = None
    try:
        near, far = socket.socketpair()
        with near:
            with far:
                sender = _start(_send, far.dup(), channel)
                _start(_receive, far.dup(), channel)
            near.setblocking(False)
            await relay(client, near, b"")
    finally:
        _start(_close, channel, sender)


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _send(stream: socket.socket, channel: paramiko.Channel) -> None:
    with stream, suppress(*BROKEN):
        while data := stream.recv(_CHUNK):
            # A server that has stopped listening may have answered already, so this must not cut the client.
            with suppress(*BROKEN):
                channel.sendall(data)
        channel.shutdown_write()


def _receive(stream: socket.socket, channel: paramiko.Channel) -> None:
    with stream, suppress(*BROKEN):
        try:
            while data := channel.recv(_CHUNK):
                stream.sendall(data)
        finally:
            stream.shutdown(socket.SHUT_WR)


def _close(channel: paramiko.Channel, sender: threading.Thread | None) -> None:
    if sender:
        sender.join(LINGER_SECONDS)  # It may still hold the last of what the client sent.
    with suppress(*BROKEN):
        channel.close()
