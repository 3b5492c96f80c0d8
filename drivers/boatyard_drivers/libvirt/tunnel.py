"""libvirt's protocol over SSH."""

import socket
import tempfile
import threading
from contextlib import suppress
from urllib.parse import quote

import libvirt
import paramiko

from boatyard_drivers.protocol import DriverError, HostUnfit
from boatyard_drivers.remote.tunnel import NOT_FOUND, Tunnel, relay


def open_libvirt(tunnel: Tunnel, scope: str) -> libvirt.virConnect:
    """Through virt-ssh-helper, as libvirt's own client goes."""
    with (
        tunnel.explained(),
        tempfile.TemporaryDirectory() as private,
        socket.create_server(f"{private}/s", family=socket.AF_UNIX) as listener,
    ):
        channel = tunnel.run(f"virt-ssh-helper qemu:///{scope}")
        threading.Thread(target=_relay_first, args=(listener, channel), daemon=True).start()
        try:
            return libvirt.open(f"qemu+unix:///{scope}?socket={quote(private)}/s")
        except libvirt.libvirtError:
            if channel.status_event.wait(1) and channel.exit_status == NOT_FOUND:
                raise HostUnfit(f"{tunnel.host} has no virt-ssh-helper. Install libvirt there.") from None
            if channel.recv_stderr_ready():
                complaint = channel.recv_stderr(500).decode(errors="replace").strip()
                raise DriverError(f"libvirt on {tunnel.host} cannot be reached: {complaint}") from None
            raise


def _relay_first(listener: socket.socket, channel: paramiko.Channel) -> None:
    with suppress(OSError):
        relay(listener.accept()[0], channel)
