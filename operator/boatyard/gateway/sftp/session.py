"""One client's connection."""

import socket
from contextlib import suppress

from boatyard.gateway.sftp import wire
from boatyard.gateway.sftp.handles import Handles
from boatyard.gateway.sftp.operations import EXTENSIONS, Operations
from boatyard.gateway.sftp.tree import Tree

LONGEST_REQUEST = 256 << 10
_GREETING = wire.string(
    bytes([wire.VERSION, 0, 0, 0, 3])
    + b"".join(wire.string(name) + wire.string(version) for name, version in EXTENSIONS.items())
)


def serve(client: socket.socket, tree: Tree, *, writable: bool) -> None:
    """Until it leaves, or sends what is no SFTP."""
    handles = Handles()
    try:
        with client, suppress(ConnectionError):
            _converse(client, Operations(tree, handles, writable=writable))
    finally:
        handles.close_all()


def _converse(client: socket.socket, operations: Operations) -> None:
    unread, replies = bytearray(), bytearray()
    while data := client.recv(LONGEST_REQUEST):
        unread += data
        while len(unread) >= 4:
            length = int.from_bytes(unread[:4])
            if not 5 <= length <= LONGEST_REQUEST:
                return
            if len(unread) < 4 + length:
                break
            replies += _reply(bytes(unread[4 : 4 + length]), operations)
            del unread[: 4 + length]
            if len(replies) > LONGEST_REQUEST:
                client.sendall(replies)
                replies.clear()
        # Replies travel together where they can: each packet is dear to an emulated guest.
        client.sendall(replies)
        replies.clear()


def _reply(packet: bytes, operations: Operations) -> bytes:
    if packet[0] == wire.INIT:
        return _GREETING
    kind, body = operations.answer(packet[0], wire.Request(packet[5:]))
    return wire.string(bytes([kind]) + packet[1:5] + body)
