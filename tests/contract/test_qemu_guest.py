"""What only a real guest can show."""

import asyncio
import secrets
import socket
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from boatyard.gateway.protocol import Route, State
from boatyard.gateway.routes import Routes
from boatyard_drivers.protocol import API_PORT, SSH_PORT, DriverError, Power, Size
from boatyard_drivers.qemu.inventory import Inventory
from tests.contract.machines import HOSTNAME, qemus, shell
from tests.unit.client_hello import client_hello

pytestmark = [pytest.mark.vm, pytest.mark.timeout(300)]


@pytest.fixture(scope="module")
def driver_name():
    return "qemu"


async def test_qemu_is_detached_confined_and_on_loopback(machine):
    (qemu,) = qemus(machine.id)
    assert qemu not in psutil.Process().children(recursive=True)
    assert "Seccomp:\t2" in Path(f"/proc/{qemu.pid}/status").read_text()
    listening = [each for each in qemu.net_connections("inet") if not each.raddr]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"] * 3


async def test_a_hung_qemu_fails_only_a_fence_that_has_yet_to_see_it(host, driver, machine, monkeypatch):
    await driver.fence()
    monkeypatch.setattr("boatyard_drivers.qemu.network.PATIENCE_SECONDS", 0.1)
    (qemu,) = qemus(machine.id)
    qemu.suspend()
    try:
        await driver.fence()
        with pytest.raises(DriverError, match="does not answer"):
            await host.open().fence()
    finally:
        qemu.resume()


async def test_memory_survives_saves_and_a_taken_port_is_replaced(host, driver, machine):
    folder = Inventory(host.settings.directory).folder(machine.id)
    assert await shell(driver, machine.id, "hostname") == HOSTNAME
    for _ in range(2):
        summed = await shell(driver, machine.id, "head -c 9M /dev/urandom >>/run/kept; cksum /run/kept")
        await driver.set_power(machine.id, Power.STOPPED)
        assert qemus(machine.id) == []
        before = folder.launch().ports
        with socket.create_server(("127.0.0.1", before[SSH_PORT])):
            await driver.set_power(machine.id, Power.RUNNING)
            assert await shell(driver, machine.id, "cksum /run/kept") == summed
        assert folder.launch().ports[API_PORT] == before[API_PORT]
        assert not folder.saved.exists()


async def test_a_client_held_by_the_gateway_reaches_the_woken_guest(host, driver, machine, tmp_path):
    await shell(driver, machine.id, f"systemd-run systemd-socket-activate -l {API_PORT} --accept --inetd cat")
    await shell(driver, machine.id, f"until ss -ltn | grep -q :{API_PORT}; do sleep 0.1; done")
    await driver.set_power(machine.id, Power.STOPPED)
    route = Route("one", 0, "qemu", host.settings, machine.id, State.HELD)
    sent = client_hello("one") + secrets.token_bytes(1 << 20)
    held = asyncio.Event()
    routes = Routes(tmp_path, lambda _: held.set())
    reader, writer = await asyncio.open_connection("127.0.0.1", routes.put(route))
    writer.write(sent)
    writer.write_eof()
    await held.wait()
    await driver.set_power(machine.id, Power.RUNNING)
    routes.put(replace(route, state=State.OPEN))
    assert await reader.read() == sent
    writer.close()
    await routes.close()


async def test_resizing_a_saved_guest_keeps_what_it_had_not_synced(driver, machine):
    token = secrets.token_hex()
    await shell(driver, machine.id, f"echo {token} >/root/unsynced")
    await driver.set_power(machine.id, Power.STOPPED)
    await driver.resize(machine.id, Size(cpus=2, memory=768 << 20, disk=6 << 30))
    await driver.set_power(machine.id, Power.RUNNING)
    seen = "cat /root/unsynced; nproc; cat /sys/block/vda/size; grep MemTotal /proc/meminfo"
    text, cpus, sectors, _, kibibytes, _ = (await shell(driver, machine.id, seen)).split()
    assert (text, cpus, int(sectors) * 512) == (token, "2", 6 << 30)
    assert int(kibibytes) > 512 << 10


async def test_a_reboot_in_the_guest_is_a_stop_that_is_reported(driver, machine):
    async with aclosing(driver.changes()) as changes:
        ended = asyncio.ensure_future(anext(changes))
        await shell(driver, machine.id, "setsid -f sh -c 'sleep 1; systemctl reboot' >/dev/null 2>&1")
        assert await ended == machine.id
    stopped = await driver.get(machine.id)
    assert (stopped.power, stopped.saved) == (Power.STOPPED, False)
