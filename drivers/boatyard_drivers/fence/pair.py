"""The filtered socket. This file also runs on remote hosts, so it needs only a bare Python 3."""

import ctypes
import socket
import struct

_SO_ATTACH_FILTER = 26


def filtered_pair(program: bytes) -> "tuple[socket.socket, socket.socket]":
    """The guest's end, and the host's, which receives only what the BPF program keeps."""
    guest, host = socket.socketpair(type=socket.SOCK_DGRAM)
    code = ctypes.create_string_buffer(program)
    reference = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    host.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, reference)
    return guest, host
