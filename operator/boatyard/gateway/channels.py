"""Joins a client to an SSH channel. paramiko blocks, so threads stand between."""

import asyncio
import socket
import threading
from contextlib import suppress

import paramiko

from boatyard.gateway.relay import LINGER_SECONDS, relay
from boatyard.login import BROKEN
from boatyard_drivers.remote import tunnel


async def relay_channel(client: socket.socket, channel: paramiko.Channel) -> None:
    """Until both directions have ended. It closes the channel, and not `client`."""

    def close() -> None:
        with suppress(*BROKEN):
            channel.close()

    def free_the_threads() -> None:
        """They would wait for ever on a server that has stopped reading."""
        if not channel.closed:
            threading.Thread(target=close, daemon=True).start()

    try:
        near, far = socket.socketpair()
        with near:
            threading.Thread(target=tunnel.relay, args=(far, channel), daemon=True).start()
            near.setblocking(False)
            await relay(client, near, b"")
    finally:
        asyncio.get_running_loop().call_later(LINGER_SECONDS, free_the_threads)
