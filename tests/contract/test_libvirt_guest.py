"""What only a real guest under libvirt can show. The remote URI runs all the code that the local one does."""

import asyncio
import os
import secrets
import socket
from dataclasses import replace

import pytest

from boatyard_drivers.protocol import API_PORT, MESH_PORT, SSH_PORT, DriverError, HostUnfit, Power, Size
from tests.contract.machines import HOSTNAME, closing, shell

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(300)]


@pytest.fixture(scope="module")
def driver_name():
    return "libvirt-remote"


def listening(host):
    (qemu,) = host.libvirtd.qemus()
    return sorted(each.laddr for each in qemu.net_connections("inet") if not each.raddr)


async def test_the_guest_has_its_seed_and_is_on_loopback_alone(host, driver, machine):
    assert await shell(driver, machine.id, "hostname") == HOSTNAME
    assert [address.ip for address in listening(host)] == ["127.0.0.1"] * 3
    await shell(driver, machine.id, "seq 20000 >/dev/ttyS0; echo last words >/dev/ttyS0")
    console = await driver.console(machine.id)
    assert (len(console), console.split()[-2:]) == (64 << 10, ["last", "words"])


async def test_a_half_closed_stream_still_gets_its_answer(driver, machine):
    await shell(driver, machine.id, f"systemd-run systemd-socket-activate -l {API_PORT} --accept --inetd cat")
    await shell(driver, machine.id, f"until ss -ltn | grep -q :{API_PORT}; do sleep 0.1; done")
    reader, writer = await asyncio.open_connection(sock=await driver.connect(machine.id, API_PORT))
    writer.write(sent := secrets.token_bytes(1 << 20))
    writer.write_eof()
    assert await reader.read() == sent
    writer.close()


async def test_memory_survives_a_save_and_the_ports_follow_the_host(host, driver, machine):
    await shell(driver, machine.id, "echo kept >/run/token")
    mesh = int(machine.mesh_endpoint.split(":")[1])
    taken = next(address for address in listening(host) if address.port != mesh)
    await driver.set_power(machine.id, Power.STOPPED)
    assert host.libvirtd.qemus() == []
    addressed = replace(host, settings=replace(host.settings, address="127.0.0.2"))
    with socket.create_server(taken):
        async with closing(addressed.open()) as other:
            awake = await other.set_power(machine.id, Power.RUNNING)
        assert await shell(driver, machine.id, "cat /run/token") == "kept"
    assert awake.mesh_endpoint == f"127.0.0.2:{mesh}"
    echo = f"systemd-run systemd-socket-activate --datagram -l {MESH_PORT} touch /run/heard"
    await shell(driver, machine.id, f"{echo}; until ss -lun | grep -q :{MESH_PORT}; do sleep 0.1; done")
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.sendto(b"hello", ("127.0.0.2", mesh))
    await shell(driver, machine.id, "timeout 20 sh -c 'until [ -e /run/heard ]; do sleep 0.1; done'")


async def test_a_machine_outlives_libvirtd_and_sshd_and_is_reached_again(host, driver, machine):
    server = host.libvirtd
    for stop, start in ((server.kill, server.start), (server.stop_sshd, server.start_sshd)):
        async with host.reporting("no-machine") as following:
            await asyncio.to_thread(stop)
            with pytest.raises(DriverError, match="was lost"):
                await following
        with pytest.raises(DriverError):
            await driver.list()
        start()
        assert await driver.list() == [machine]
        assert await shell(driver, machine.id, "hostname") == HOSTNAME


async def test_an_sshd_that_forwards_nothing_makes_the_host_unfit(host, machine):
    host.libvirtd.start_sshd("AllowTcpForwarding no")
    async with closing(host.open()) as driver:
        with pytest.raises(HostUnfit, match="AllowTcpForwarding"):
            await driver.connect(machine.id, SSH_PORT)
    host.libvirtd.start_sshd()


async def test_a_machine_that_libvirt_woke_by_itself_gets_its_ports_back(host, driver, machine):
    await driver.set_power(machine.id, Power.STOPPED)
    host.libvirtd.virsh("start", f"boatyard-{machine.id}")
    assert (await driver.get(machine.id)).power is Power.PAUSED
    awake = await driver.set_power(machine.id, Power.RUNNING)
    assert (awake.boot, awake.run != machine.run) == (machine.boot, True)
    assert await shell(driver, machine.id, "hostname") == HOSTNAME


async def test_resizing_a_saved_guest_keeps_what_it_had_not_synced(driver, machine):
    await shell(driver, machine.id, "echo kept >/root/unsynced")
    await driver.set_power(machine.id, Power.STOPPED)
    await driver.resize(machine.id, Size(cpus=2, memory=600 << 20, disk=6 << 30))
    await driver.set_power(machine.id, Power.RUNNING)
    seen = await shell(driver, machine.id, "cat /root/unsynced; nproc; cat /sys/block/vda/size")
    assert seen.split() == ["kept", "2", str((6 << 30) // 512)]


async def test_a_killed_qemu_is_reported_and_spoilt_memory_costs_a_boot(host, driver, machine):
    async with host.reporting(machine.id) as ended:
        host.libvirtd.qemus()[0].kill()
        await ended
    assert (await driver.get(machine.id)).power is Power.STOPPED
    boots = {machine.boot, (await driver.set_power(machine.id, Power.RUNNING)).boot}
    for spoil, words in ((cut_short, "could not be loaded"), (unfinish, "interrupted")):
        await driver.set_power(machine.id, Power.STOPPED)
        spoil(next(host.libvirtd.home.rglob("*.save")))
        booted = await driver.set_power(machine.id, Power.RUNNING)
        assert words in booted.memory_lost
        boots.add(booted.boot)
    assert len(boots) == 4


def cut_short(saved):
    os.truncate(saved, saved.stat().st_size // 2)


def unfinish(saved):
    with saved.open("r+b") as file:
        file.write(b"LibvirtQemudPart")
