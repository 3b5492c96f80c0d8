"""The system's ssh, against a server that notes what it is asked and runs nothing."""

import io
import socket
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boatyard.api import names
from boatyard.cli import shell


def new_key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    text = Ed25519PrivateKey.generate().private_bytes(*form).decode()
    return text, paramiko.Ed25519Key(file_obj=io.StringIO(text))


class Guests(paramiko.ServerInterface):
    def __init__(self, listener):
        (text, self.user_key), (_, self.host_key) = new_key(), new_key()
        self.route = shell.Route(
            endpoint=f"https://127.0.0.1:{listener.getsockname()[1]}",
            key=text,
            host_key=f"ssh-ed25519 {self.host_key.get_base64()}",
            nodes={"control-plane": 0, "workers-a": 3},
        )
        self.jumps, self.commands, self.received, self.code = [], [], [], 0
        self.listener = listener

    def serve(self):
        with suppress(OSError, EOFError, paramiko.SSHException):
            while True:
                self.session(self.listener.accept()[0])

    def session(self, stream):
        transport, jumps = paramiko.Transport(stream), len(self.jumps)
        transport.add_server_key(self.host_key)
        transport.start_server(server=self)
        self.asked = threading.Event()
        channel = transport.accept(10)
        if len(self.jumps) > jumps:
            self.session(channel)
        elif channel and self.asked.wait(10):
            self.received.append(channel.makefile("rb").read(1000 if self.code else None))
            channel.sendall_stderr(b"ctr: no space left\n" if self.code else b"")
            channel.send_exit_status(self.code)
            channel.close()

    def get_allowed_auths(self, username):
        return "publickey"

    def check_auth_publickey(self, username, key):
        return (
            paramiko.AUTH_SUCCESSFUL if (username, key) == ("root", self.user_key) else paramiko.AUTH_FAILED
        )

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        self.jumps.append(destination)
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        self.commands.append(command.decode())
        self.asked.set()
        return True


@pytest.fixture
def guests(tmp_path, monkeypatch):
    scratch = tmp_path / "a b%d"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        guests = Guests(listener)
        threading.Thread(target=guests.serve, daemon=True).start()
        yield guests
        listener.shutdown(socket.SHUT_RDWR)
    assert not list(scratch.iterdir())


def test_a_worker_is_reached_through_the_control_plane_and_its_exit_code_comes_back(guests):
    guests.code = 7
    assert shell.interact(replace(guests.route, nodes={"workers-a": 3}), "-x 'a b'", terminal=False) == 7
    assert guests.jumps == [(names.node_address(3), 22)]
    assert guests.commands == ["-x 'a b'"]


def test_a_machine_with_another_host_key_is_told_nothing(guests):
    route = replace(guests.route, host_key=f"ssh-ed25519 {new_key()[1].get_base64()}", nodes={"any": 0})
    assert shell.interact(route, "true", terminal=False) == 255
    assert guests.commands == []
