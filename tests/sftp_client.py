"""What a guest could say to a mount's file server."""

import socket

import paramiko

from boatyard_drivers.sockets import connect_unix


class _Stream(socket.socket):
    def get_name(self):
        return "mount"

    def recv_ready(self):
        return False


def client_on(stream):
    stream = _Stream(fileno=stream.detach())
    stream.settimeout(20)
    return paramiko.SFTPClient(stream)


def client_of(rig, identity):
    """Through the socket to which the gateway connects that cluster's one node, for its one mount."""
    (path,) = (rig.home / "gateway-mounts").glob(f"{identity}-*/files.sock")
    return client_on(connect_unix(path))
