"""Carries commands and guests' streams over one SSH connection, so that no key touches a disk."""

import select
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import cast

import paramiko

from boatyard_drivers.protocol import DriverError, HostUnfit
from boatyard_drivers.remote.login import SECONDS, Login, log_in
from boatyard_drivers.sockets import LOOPBACK

_BROKEN = (paramiko.SSHException, OSError, EOFError)
NOT_FOUND = 127
"""A shell's status for a program that is not installed."""


class Tunnel:
    def __init__(self, login: Login, credentials: Mapping[str, str]) -> None:
        self.host = login.host
        self._client = log_in(login, credentials)
        self._transport = cast(paramiko.Transport, self._client.get_transport())
        self._transport.set_keepalive(SECONDS)

    def home(self) -> PurePosixPath:
        with self.explained(), self.run('echo "$HOME"') as channel:
            channel.settimeout(SECONDS)
            return PurePosixPath(channel.makefile("rb").read().decode().strip())

    def connect(self, port: int) -> socket.socket:
        """To that port of the remote host's loopback."""
        with self.explained():
            try:
                channel = self._transport.open_channel(
                    "direct-tcpip", (LOOPBACK, port), (LOOPBACK, 0), timeout=SECONDS
                )
            except paramiko.ChannelException as error:
                if error.code == paramiko.common.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
                    raise HostUnfit(f"sshd on {self.host} must have AllowTcpForwarding on.") from None
                raise
        near, far = socket.socketpair()
        near.setblocking(False)
        threading.Thread(target=relay, args=(far, channel), daemon=True).start()
        return near

    def close(self) -> None:
        self._client.close()

    def run(self, command: str) -> paramiko.Channel:
        channel = self._transport.open_session(timeout=SECONDS)
        channel.exec_command(command)
        return channel

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except _BROKEN as error:
            raise DriverError(f"SSH to {self.host} failed: {str(error) or 'no answer'}") from None


def relay(stream: socket.socket, channel: paramiko.Channel) -> None:
    """Each direction ends by itself, so that a half-closed stream still gets its answer."""
    inward = threading.Thread(target=_copy, args=(channel, stream), daemon=True)
    with stream:
        inward.start()
        _copy(stream, channel)
        hung_up = select.poll()
        hung_up.register(stream, select.POLLHUP)
        hung_up.poll()
        with suppress(*_BROKEN):
            channel.close()
        inward.join()


def _copy(source: socket.socket | paramiko.Channel, sink: socket.socket | paramiko.Channel) -> None:
    with suppress(*_BROKEN):
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        except _BROKEN:
            source.shutdown(socket.SHUT_RD)
        sink.shutdown(socket.SHUT_WR)
