"""Root in a real guest, with no firewall of its own, against listeners on this namespace's loopback."""

import socket
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from boatyard_drivers.protocol import Power
from tests.contract.libvirtd import ON_LIBVIRT
from tests.contract.machines import closing, shell

pytestmark = pytest.mark.timeout(300)
# Without the address on lo, 127.0.0.1 goes out by the default route.
UNLEASH = "nft flush ruleset; sysctl -qw net.ipv4.conf.all.route_localnet=1; ip -4 address flush dev lo"


@pytest.fixture(scope="module", params=[pytest.param("qemu", marks=pytest.mark.vm), *ON_LIBVIRT])
def driver_name(request):
    return request.param


@pytest.fixture
def listeners():
    with ExitStack() as stack:
        one, two = (stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2))
        datagrams = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        datagrams.bind(("127.0.0.1", 0))
        for each in (one, two, datagrams):
            each.setblocking(False)
        yield one, two, datagrams


def port(listener):
    return listener.getsockname()[1]


async def reached(driver, machine, listeners):
    """Those of the listeners that hear from the guest, which tries every name for the host."""
    tries = [
        f"echo hello | timeout 3 socat -u - {kind}:{address}:{port(each)},broadcast &"
        for each in listeners
        for kind in ["TCP" if each.type == socket.SOCK_STREAM else "UDP-DATAGRAM"]
        for address in ("10.0.2.2", "10.0.2.3", "127.0.0.1", "255.255.255.255")
    ]
    await shell(driver, machine.id, f"{UNLEASH}; {' '.join(tries)} wait")
    heard = []
    for each in listeners:
        with suppress(BlockingIOError):
            while True:
                each.accept()[0].close() if each.type == socket.SOCK_STREAM else each.recv(99)
                heard.append(each)
    return heard


async def test_root_reaches_only_the_ports_that_the_host_allows_now(host, driver, machine, listeners):
    def allowing(listener):
        return closing(replace(host, settings=replace(host.settings, allowed_ports=(port(listener),))).open())

    one, two, _ = listeners
    assert (await driver.probe()).isolates
    async with allowing(one) as changed:
        await changed.fence()
        assert await reached(changed, machine, listeners) == [one]
        assert await changed.get(machine.id) == machine
        await changed.set_power(machine.id, Power.STOPPED)
    async with allowing(two) as changed:
        await changed.fence()
        await changed.set_power(machine.id, Power.RUNNING)
        assert await reached(changed, machine, listeners) == [two]
    await driver.fence()
    assert await reached(driver, machine, listeners) == []
