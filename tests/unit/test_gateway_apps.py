"""The gateway's ports for apps, against an SSH server that stands in for the guest's."""

import asyncio
import io
import os
import socket
import threading
from contextlib import closing, suppress
from dataclasses import replace

import paramiko
import pytest

from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard.gateway import tunnel
from boatyard.gateway.client import Gateway
from boatyard.gateway.protocol import Forward, Route, SshKeys, State
from boatyard.gateway.server import serving
from boatyard.tasks import spawn
from boatyard_drivers.protocol import DriverSettings
from boatyard_drivers.sim.driver import SimDriver
from boatyard_drivers.sockets import STABLE_PORTS

KEYS = ClusterKeys.generate("c-test")
WEB = Forward(name="web", address="127.0.0.1", port=0, target="10.96.0.7", target_port=80)
GREETING = b"hello\n"


async def _carry(reader, writer):
    """sshd goes on reading when it cannot write. paramiko does not, so two of them would deadlock."""
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)


class Guest(paramiko.ServerInterface):
    """Its one app speaks first, and then echoes."""

    def __init__(self):
        self.transports, self.refusals = [], 0

    async def connect(self, machine_id, port):
        (ours, near), (far, theirs) = socket.socketpair(), socket.socketpair()
        ours.setblocking(False)
        ends = [await asyncio.open_connection(sock=end) for end in (near, far)]
        for (reader, _), (_, writer) in (ends, reversed(ends)):
            spawn(_carry(reader, writer))
        self.transports.append(transport := paramiko.Transport(theirs))
        transport.add_server_key(paramiko.Ed25519Key.from_private_key(io.StringIO(KEYS.ssh_host)))
        transport.start_server(threading.Event(), self)
        threading.Thread(target=self._accept, args=[transport], daemon=True).start()
        return ours

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        self.refusals -= 1
        works = destination == (WEB.target, WEB.target_port) and self.refusals < 0
        return paramiko.OPEN_SUCCEEDED if works else paramiko.OPEN_FAILED_CONNECT_FAILED

    def _accept(self, transport):
        while transport.is_active():
            if channel := transport.accept(0.1):
                threading.Thread(target=self._echo, args=[channel], daemon=True).start()

    def _echo(self, channel):
        with suppress(OSError, EOFError), channel:
            channel.sendall(GREETING)
            while data := channel.recv(1 << 16):
                channel.sendall(data)


@pytest.fixture
def guest(monkeypatch):
    guest = Guest()
    monkeypatch.setattr(SimDriver, "connect", guest.connect)
    yield guest
    for transport in guest.transports:
        transport.close()


@pytest.fixture
def route(tmp_path, monkeypatch, guest):
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path))
    settings = DriverSettings(directory=tmp_path / "host", images=tmp_path, options={})
    keys = SshKeys(KEYS.ssh_client, ssh_public_half(KEYS.ssh_host))
    return Route("one", 0, "sim", settings, "machine", State.OPEN, forwards=(WEB,), keys=keys)


@pytest.fixture
async def gateway(route, tmp_path):
    async with serving(tmp_path):
        yield Gateway()


async def publish(gateway, route, *forwards, **changes):
    await gateway.set_route(replace(route, forwards=forwards or route.forwards, **changes))
    return await gateway.forwards(route.identity)


async def exchange(port, data=b"", address="127.0.0.1"):
    reader, writer = await asyncio.open_connection(address, port)
    try:
        writer.write(data)
        writer.write_eof()
        return await reader.read()
    except OSError:
        return b""
    finally:
        writer.close()


async def test_many_clients_share_one_login_and_each_gets_its_own_bytes(gateway, route, guest):
    port = (await publish(gateway, route))["web"].port
    sent = [os.urandom(size) for size in (5 << 20, 0, *range(1, 2000, 100))]
    assert await asyncio.gather(*(exchange(port, data) for data in sent)) == [
        GREETING + data for data in sent
    ]
    assert len(guest.transports) == 1


async def test_a_silent_client_wakes_the_cluster_and_waits_for_its_app(gateway, route, guest, monkeypatch):
    monkeypatch.setattr(tunnel, "RETRY_SECONDS", 0.01)
    port = (await publish(gateway, route, state=State.HELD))["web"].port
    events = gateway.events()
    await anext(events)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    assert await anext(events) == "one"
    assert (await gateway.usage("one")).open_connections == 1
    guest.refusals = 3
    await publish(gateway, route)
    assert await reader.readline() == GREETING

    await publish(gateway, route, state=State.CLOSED)
    assert await reader.read() == b""
    assert await exchange(port) == b""
    writer.close()
    await events.aclose()


async def test_a_refusal_or_a_lost_login_costs_one_client_at_most(gateway, route, guest):
    port = (await publish(gateway, route))["web"].port
    guest.refusals = 1
    assert await exchange(port) == b""
    guest.transports[0].close()
    assert await exchange(port) == GREETING


@pytest.mark.parametrize("honest", [True, False])
async def test_a_guest_that_sends_past_its_window_to_a_slow_client_is_cut_off(gateway, route, guest, honest):
    def flood(channel):
        channel.out_window_size += 0 if honest else 2**30
        with suppress(OSError, EOFError), channel:
            channel.sendall(bytes(size))

    guest._echo, size = flood, 24 << 20
    forward = (await publish(gateway, route))["web"]
    reader, writer = await asyncio.open_connection("127.0.0.1", forward.port)
    with closing(writer):
        await reader.readexactly(1)
        await asyncio.to_thread(guest.transports[0].join, 0.5 if honest else 20)
        assert guest.transports[0].is_active() is honest
        assert (len(await reader.read()) == size - 1) is honest


async def test_a_machine_with_another_host_key_gets_no_traffic(gateway, route):
    stranger = replace(route.keys, host=ssh_public_half(KEYS.ssh_client))
    assert await exchange((await publish(gateway, route, keys=stranger))["web"].port, b"secret") == b""


async def test_a_taken_port_is_replaced_for_good_unless_it_must_be_exact(gateway, route):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        loose, exact = replace(WEB, port=taken), replace(WEB, name="exact", port=taken, exact=True)
        first = await publish(gateway, route, loose, exact)
    assert first["web"].port in STABLE_PORTS
    assert first["exact"].problem == f"127.0.0.1:{taken} is in use."
    second = await publish(gateway, route, loose, exact)
    assert (second["web"].port, second["exact"].port) == (first["web"].port, taken)


async def test_ports_return_after_a_restart_with_no_controller_and_go_with_the_route(route, tmp_path):
    async with serving(tmp_path):
        port = (await publish(Gateway(), route, replace(WEB, address="127.77.0.1")))["web"].port
    async with serving(tmp_path):
        assert await exchange(port, address="127.77.0.1") == GREETING
        await Gateway().remove_route("one")
        with pytest.raises(ConnectionRefusedError):
            await exchange(port, address="127.77.0.1")
