import asyncio
import json
import os
import resource
import shutil
import signal
import socket
import struct
import subprocess
import sys
from contextlib import aclosing, closing, suppress
from dataclasses import replace

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from boatyard.errors import BoatyardError
from boatyard.gateway import client, endpoint, lobby
from boatyard.gateway.client import Gateway
from boatyard.gateway.protocol import ROUTE, SOCKET, Forward, Route, State
from boatyard.gateway.server import serving
from boatyard_drivers.protocol import API_PORT, SSH_PORT, DriverSettings
from boatyard_drivers.sim import faults
from boatyard_drivers.sim.driver import SimDriver
from boatyard_drivers.sockets import STABLE_PORTS, connect_unix
from tests.unit.client_hello import client_hello

NAMED = client_hello("one")
SSH = b"SSH-2.0-test\r\n"
UNCOUNTED = [client_hello("other"), client_hello(None), b"GET / HTTP/1.1\r\n"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    path = tmp_path / ("long," * 30)
    path.mkdir()
    monkeypatch.setenv("BOATYARD_HOME", str(path))
    return path


@pytest.fixture
def route(home):
    faults.plant(home / "host", "machine", installation="ours")
    settings = DriverSettings(directory=home / "host", images=home, options={})
    return Route("one", 0, "sim", settings, "machine", State.OPEN)


@pytest.fixture
async def gateway(home):
    """Served from this process."""
    async with serving(home):
        yield Gateway()


@pytest.fixture
async def detached(home, monkeypatch):
    monkeypatch.setattr(client, "RESTART_WAIT_SECONDS", 0.05)
    gateway = Gateway()
    await gateway.ensure_running()
    yield gateway
    await gateway.close()
    with suppress(OSError):
        os.kill(pid_of(home), signal.SIGKILL)


@pytest.fixture
async def dial():
    writers = []

    async def dial(port, opening=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writers.append(writer)
        writer.write(opening)
        return reader, writer

    yield dial
    for writer in writers:
        writer.close()


def pid_of(home):
    with connect_unix(home / SOCKET) as stream:
        return struct.unpack("iII", stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


async def echoes(connection, opening):
    return await connection[0].readexactly(len(opening)) == opening


async def is_cut(connection):
    with suppress(ConnectionResetError):
        return await connection[0].read() == b""
    return True


async def settled_usage(gateway, connections):
    while (usage := await gateway.usage("one")).open_connections != connections:
        await asyncio.sleep(0.01)
    return usage


async def test_ssh_and_everything_else_reach_their_own_ports(gateway, route, dial, monkeypatch):
    reached, connect = [], SimDriver.connect
    monkeypatch.setattr(SimDriver, "connect", lambda *call: reached.append(call[2]) or connect(*call))
    port = await gateway.set_route(route)
    for opening in (SSH, NAMED, *UNCOUNTED):
        assert await echoes(await dial(port, opening), opening)
    assert reached == [SSH_PORT] + [API_PORT] * 4


async def test_a_large_stream_comes_back_whole_after_a_half_close(gateway, route, dial):
    sent = SSH + os.urandom(1 << 20) * 16
    reader, writer = await dial(await gateway.set_route(route), sent)
    writer.write_eof()
    assert await reader.read() == sent


async def test_a_client_that_does_not_read_is_slowed_and_not_buffered(gateway, route, dial):
    _, writer = await dial(await gateway.set_route(route), SSH + bytes(64 << 20))
    await asyncio.sleep(0.3)
    assert writer.transport.get_write_buffer_size() > 16 << 20
    writer.transport.abort()
    await settled_usage(gateway, 0)


@pytest.mark.parametrize("opening", [SSH, NAMED], ids=["ssh", "tls"])
async def test_opening_and_closing_a_connection_are_both_use(gateway, route, dial, opening):
    _, writer = await dial(await gateway.set_route(route), opening)
    opened = await settled_usage(gateway, 1)
    writer.close()
    assert opened.counting_since < opened.last_used < (await settled_usage(gateway, 0)).last_used


async def test_clients_that_do_not_name_the_cluster_are_not_use(gateway, route, dial):
    port = await gateway.set_route(route)
    for opening in UNCOUNTED:
        assert await echoes(await dial(port, opening), opening)
    usage = await gateway.usage("one")
    assert (usage.last_used, usage.open_connections) == (None, 0)


async def test_a_held_client_is_announced_and_goes_through_when_the_route_opens(gateway, route, dial):
    port = await gateway.set_route(replace(route, state=State.HELD))
    async with aclosing(gateway.events()) as events:
        assert await anext(events) is None
        connection = await dial(port, NAMED[:9])
        await asyncio.sleep(0.02)
        connection[1].write(NAMED[9:])
        assert await anext(events) == "one"
    assert (await gateway.usage("one")).open_connections == 1
    await gateway.set_route(replace(route, state=State.HELD))
    await gateway.set_route(route)
    assert await echoes(connection, NAMED)


async def test_only_a_hello_that_names_the_cluster_is_held(gateway, route, dial):
    port = await gateway.set_route(replace(route, state=State.HELD))
    for opening in (SSH, *UNCOUNTED):
        assert await is_cut(await dial(port, opening))
    assert (await gateway.usage("one")).last_used is None


async def test_a_held_client_that_gives_up_is_no_longer_counted(gateway, route, dial):
    _, writer = await dial(await gateway.set_route(replace(route, state=State.HELD)), NAMED)
    await settled_usage(gateway, 1)
    writer.close()
    assert (await settled_usage(gateway, 0)).last_used


async def test_holding_ends_in_time(gateway, route, dial, monkeypatch):
    monkeypatch.setattr(endpoint, "HOLD_SECONDS", 0.05)
    assert await is_cut(await dial(await gateway.set_route(replace(route, state=State.HELD)), NAMED))


async def test_closing_turns_away_held_and_new_clients(gateway, route, dial):
    port = await gateway.set_route(replace(route, state=State.HELD))
    held = await dial(port, NAMED)
    await settled_usage(gateway, 1)
    await gateway.set_route(replace(route, state=State.CLOSED))
    assert await is_cut(held)
    assert await is_cut(await dial(port))


@pytest.mark.parametrize("change", [{"state": State.HELD}, {"state": State.CLOSED}, {"machine_id": "new"}])
async def test_only_a_changed_route_cuts_open_connections(gateway, route, dial, change):
    connection = await dial(await gateway.set_route(route), NAMED)
    assert await echoes(connection, NAMED)
    await gateway.set_route(route)
    connection[1].write(b"more")
    assert await echoes(connection, b"more")
    await gateway.set_route(replace(route, **change))
    assert await is_cut(connection)


async def test_silent_and_junk_clients_time_out(gateway, route, dial, monkeypatch):
    monkeypatch.setattr(lobby, "PATIENCE_SECONDS", 0.1)
    port = await gateway.set_route(route)
    silent, stalled, junk = [await dial(port, opening) for opening in (b"", NAMED[:20], b"junk")]
    assert await is_cut(silent)
    assert await is_cut(stalled)
    assert await junk[0].read() in (b"junk", b"")


async def test_a_crowd_of_silent_clients_loses_its_oldest(gateway, route, dial, monkeypatch):
    monkeypatch.setattr(lobby, "CAPACITY", 3)
    monkeypatch.setattr(lobby, "PATIENCE_SECONDS", 1000)
    port = await gateway.set_route(route)
    crowd = [await dial(port) for _ in range(3)]
    assert await echoes(await dial(port, NAMED), NAMED)
    assert await is_cut(crowd[0])


async def test_a_machine_that_cannot_be_reached_costs_only_that_connection(gateway, route, dial):
    port = await gateway.set_route(route)
    faults.fail_next(route.settings.directory, "connect")
    assert await is_cut(await dial(port, NAMED))
    assert await echoes(await dial(port, NAMED), NAMED)


async def test_a_route_keeps_its_port_and_frees_it_when_removed(gateway, route):
    port = await gateway.set_route(route)
    assert port in STABLE_PORTS
    assert await gateway.set_route(replace(route, port=port + 1)) == port
    await gateway.remove_route("one")
    await gateway.remove_route("one")
    assert await gateway.set_route(replace(route, identity="two", port=port)) == port
    assert await gateway.identities() == {"two"}


async def test_a_taken_port_is_replaced_and_announced(gateway, route):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        async with aclosing(gateway.events()) as events:
            await anext(events)
            assert await gateway.set_route(replace(route, port=taken)) != taken
            assert await anext(events) == "one"


@pytest.mark.parametrize("change", [{"identity": "../escape"}, {"port": 70000}, {"address": "localhost"}])
async def test_a_bad_route_is_refused(gateway, route, change):
    with pytest.raises(BoatyardError, match="is not a"):
        await gateway.set_route(replace(route, **change))
    assert await gateway.identities() == set()


async def test_a_route_of_a_newer_boatyard_is_refused_and_its_file_is_left(home, route, caplog):
    (home / "routes").mkdir()
    (home / "routes/one").write_text('{"format": 2}')
    async with serving(home):
        with pytest.raises(BoatyardError, match="newer Boatyard"):
            await Gateway().set_route(replace(route, format=2))
        assert await Gateway().identities() == set()
    assert "newer Boatyard" in caplog.text
    assert (home / "routes/one").read_text() == '{"format": 2}'


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_mangled_route_harms_the_gateway_neither_on_disk_nor_on_its_socket(home, route, data):
    forward = Forward(name="web", address="127.0.0.1", port=0, target="10.0.0.1", target_port=80)
    body = ROUTE.dump_python(replace(route, forwards=(forward,)), mode="json")
    part = data.draw(st.sampled_from([body, body["settings"], body["forwards"][0]]))
    odd = st.sampled_from([None, True, -1, 2**70, 1e999, "", "\0", "..", "\ud800", [], [[]], {}, {"a": {}}])
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(odd)
    text = json.dumps(body)[: data.draw(st.sampled_from([None, None, None, 0, 30]))]
    shutil.rmtree(home / "routes", ignore_errors=True)
    (home / "routes").mkdir()
    (home / "routes/one").write_text(text)

    async def answer():
        async with serving(home):
            reader, writer = await asyncio.open_unix_connection(sock=connect_unix(home / SOCKET))
            with closing(writer):
                writer.write(f'{{"call": "set_route", "route": {text}}}\n'.encode())
                return json.loads(await reader.readline())

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        assert list(runner.run(answer())) in (["result"], ["error"])


async def test_a_call_with_no_gateway_says_so(home):
    with pytest.raises(BoatyardError, match="does not answer"):
        await Gateway().identities()


async def test_a_killed_gateway_returns_with_its_routes(detached, home, route, dial):
    port = await detached.set_route(route)
    (home / "routes" / "damaged").write_text("")
    async with aclosing(detached.events()) as events:
        assert await anext(events) is None
        os.kill(pid_of(home), signal.SIGKILL)
        assert await anext(events) is None
    assert await echoes(await dial(port, NAMED), NAMED)
    assert {(home / name).stat().st_mode & 0o777 for name in (SOCKET, "routes/one")} == {0o600}


async def test_a_home_has_one_gateway_which_ends_with_it(detached, home):
    first = psutil.Process(pid_of(home))
    second = [sys.executable, "-X", "importtime", "-m", "boatyard.gateway"]
    imports = subprocess.run(second, check=True, capture_output=True, text=True).stderr
    assert not {"kopf", "kubernetes", "aiohttp"} & set(imports.split())
    assert pid_of(home) == first.pid
    shutil.rmtree(home)
    while first.is_running():
        await asyncio.sleep(0.01)


async def test_a_thousand_routes_are_served(detached, home, route, dial):
    routes = [replace(route, identity=f"cluster-{number}") for number in range(1000)]
    ports = await asyncio.gather(*map(detached.set_route, routes))
    assert len(set(ports)) == len(await detached.identities()) == 1000
    assert await echoes(await dial(ports[-1], SSH), SSH)
    soft, hard = resource.prlimit(pid_of(home), resource.RLIMIT_NOFILE)
    assert soft == hard
