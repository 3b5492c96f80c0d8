"""What the ssh driver does to somebody's server, and what it leaves alone."""

import secrets
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice

import pytest

from boatyard.bootstrap.keys import ssh_public_half
from boatyard_drivers.protocol import DriverError, HostUnfit, Power, Size
from boatyard_drivers.registry import open_driver
from boatyard_drivers.remote.login import HOST_KEY
from boatyard_drivers.ssh import image
from tests.contract.machines import HOSTNAME, KEYS, SIZE, closing, request_for, shell
from tests.contract.server import HOME

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(600)]
LIMIT = "/proc/sys/fs/inotify/max_user_instances"
AS_KUBELET = "cp /bin/sleep /tmp/kubelet; systemd-run --unit theirs --service-type exec /tmp/kubelet 600"


@pytest.fixture(scope="module")
def driver_name():
    return "ssh"


@contextmanager
def meanwhile(server, change, undo):
    server.sh(change)
    try:
        yield
    finally:
        server.sh(undo)


def opened(host, **options):
    return closing(open_driver("ssh", replace(host.settings, options=host.settings.options | options)))


@pytest.mark.parametrize(
    ("change", "undo", "complaint"),
    [
        (AS_KUBELET, "systemctl stop theirs; rm /tmp/kubelet", r"already has Kubernetes \(kubelet\)"),
        ("install -D /dev/null /etc/kubernetes/kubelet.conf", "rm -r /etc/kubernetes", "kubelet.conf"),
        ("mv /usr/lib/modules{,-}", "mv /usr/lib/modules{-,}", "lacks the modules .*wireguard"),
        ("mv /usr/bin/nsenter{,-}", "mv /usr/bin/nsenter{-,}", "lacks the programs nsenter"),
        ("mv /run/systemd/system{,-}", "mv /run/systemd/system{-,}", "does not run systemd"),
        ("mount -t tmpfs none /sys/fs/cgroup", "umount /sys/fs/cgroup", "does not use cgroup v2"),
        ("date --set '1 hour'", "date --set '1 hour ago'", r"clock is 3\d\d\d s from"),
    ],
    ids=["kubelet", "kubeadm", "modules", "programs", "systemd", "cgroups", "clock"],
)
async def test_an_unfit_server_is_refused_with_the_cause(
    server, driver, new_request, change, undo, complaint
):
    await driver.probe()
    with meanwhile(server, change, undo):
        with pytest.raises(HostUnfit, match=complaint):
            await driver.probe()
        with pytest.raises(HostUnfit, match=complaint):
            await driver.create(new_request)
    assert await driver.list() == []


async def test_a_node_larger_than_the_free_memory_is_refused(driver, new_request):
    with pytest.raises(HostUnfit, match="of memory free, not 65536Mi"):
        await driver.create(replace(new_request, size=replace(SIZE, memory=64 << 30)))
    assert await driver.list() == []


async def test_a_full_disk_is_refused(server, driver, new_request):
    fill = "fallocate -l $(($(stat -f -c '%a * %S' /) - 2**29)) /filler"
    with meanwhile(server, fill, "rm /filler"), pytest.raises(HostUnfit, match=f"free for {HOME}"):
        await driver.create(new_request)


async def test_a_user_needs_sudo_with_no_password_and_root_does_not(server, host, driver):
    with meanwhile(server, "mv /etc/sudoers.d/admin /root", "mv /root/admin /etc/sudoers.d"):
        with pytest.raises(HostUnfit, match=r"admin cannot run bash as root.*password is required"):
            await driver.probe()
        async with opened(host, user="root") as as_root:
            assert (await as_root.probe()).most_machines == 1


async def test_a_server_with_another_host_key_is_refused(host):
    credentials = host.settings.credentials | {HOST_KEY: ssh_public_half(KEYS.ssh_host)}
    async with closing(open_driver("ssh", replace(host.settings, credentials=credentials))) as driver:
        with pytest.raises(HostUnfit, match="has the host key"):
            await driver.probe()


async def test_a_server_holds_one_node_and_destroying_another_spares_it(host, driver, machine):
    other = request_for(host.image)
    with pytest.raises(DriverError, match=f"holds the machine {machine.id} already"):
        await driver.create(other)
    await driver.destroy(other.id)
    assert await driver.list() == [machine]


async def test_a_node_has_its_own_name_memory_and_boot_and_no_swap(server, driver, machine):
    seen = "hostname; cat /proc/sys/kernel/random/boot_id; grep MemTotal /proc/meminfo; wc -l </proc/swaps"
    name, boot, _, kibibytes, _, lines = (await shell(driver, machine.id, seen)).split()
    assert (name, boot, int(kibibytes) << 10, lines) == (HOSTNAME, machine.boot, SIZE.memory, "1")
    assert server.sh("hostname; wc -l </proc/swaps").split() == ["server", "2"]
    assert await shell(driver, machine.id, "systemctl is-system-running --wait") == "running"
    limits = await shell(driver, machine.id, "cat /sys/fs/cgroup/{cpu,memory,memory.swap}.max")
    assert limits.splitlines() == ["100000 100000", str(SIZE.memory), "0"]


async def test_a_node_changes_neither_the_servers_clock_nor_its_kernel_settings(server, driver, machine):
    settings = "sysctl kernel.panic kernel.pid_max net.ipv4.ip_forward"
    before = server.sh(settings)
    tries = "echo 7 >/proc/sys/kernel/panic; echo 99999 >/proc/sys/kernel/pid_max; date --set 2040-01-01"
    await shell(driver, machine.id, f"{tries}; true")
    assert server.sh(settings) == before
    assert server.sh("date +%Y") != "2040"


async def test_the_mesh_port_leads_to_the_node(server, driver, machine):
    await shell(driver, machine.id, "systemd-run --unit echo socat UDP4-RECVFROM:51820,fork PIPE")
    await shell(driver, machine.id, "until ss -lun | grep -q :51820; do sleep 0.1; done")
    port = machine.mesh_endpoint.partition(":")[2]
    assert server.sh(f"exec 3<>/dev/udp/127.0.0.1/{port}; echo ping >&3; timeout 30 head -n 1 <&3") == "ping"


async def test_a_paused_node_runs_nothing(server, driver, machine):
    used = "head -n 1 /sys/fs/cgroup/system.slice/boatyard-node.service/node/cpu.stat"
    await shell(driver, machine.id, "systemd-run --unit busy sh -c 'while :; do :; done'")
    await driver.set_power(machine.id, Power.PAUSED)
    before, after = server.sh(f"sleep 1; {used}; sleep 1; {used}").splitlines()
    assert before == after
    await driver.set_power(machine.id, Power.RUNNING)
    await shell(driver, machine.id, "systemctl stop busy")


async def test_calls_work_again_after_the_connection_is_cut(server, driver, machine):
    server.sh("kill $(ps --no-headers -o pid,user -C sshd | awk '$2 == \"admin\" { print $1 }')")
    with suppress(DriverError):
        await driver.list()
    assert await driver.list() == [machine]


async def test_a_node_that_is_killed_is_reported_and_gives_back_the_limits(server, host, driver, machine):
    assert server.sh(f"cat {LIMIT}") == "8192"
    async with host.reporting(machine.id) as ended:
        server.sh("systemctl kill --signal KILL boatyard-node")
        await ended
    assert (await driver.shut_down(machine.id)).power is Power.STOPPED
    assert server.sh(f"cat {LIMIT}") == "128"


async def test_a_node_keeps_its_files_through_the_servers_reboot_and_a_resize(server, driver, machine):
    token = secrets.token_hex()
    await shell(driver, machine.id, f"echo {token} >/root/note")
    await server.shut_down()
    await server.boot()
    with suppress(DriverError):
        await driver.list()
    assert (await driver.get(machine.id)).power is Power.STOPPED
    await driver.resize(machine.id, Size(cpus=2, memory=768 << 20, disk=6 << 30))
    await driver.set_power(machine.id, Power.RUNNING)
    seen = "systemctl start boatyard-grow; cat /root/note; df --output=size --block-size 1G / | tail -n 1"
    assert (await shell(driver, machine.id, seen)).split() == [token, "6"]


async def test_release_leaves_the_server_as_it_was(server, host, machine):
    async with opened(host, keepImage=False) as driver:
        await driver.destroy(machine.id)
    assert server.changes() == []


async def test_an_upload_that_is_cut_short_is_not_used_and_goes_alone(server, host, new_request, monkeypatch):
    whole = image.stream
    monkeypatch.setattr(image, "stream", lambda disk: islice(whole(disk), 200))
    async with opened(host, keepImage=False) as driver:
        with pytest.raises(DriverError, match="`receive_image` failed"):
            await driver.create(new_request)
        assert not (await driver.get(new_request.id)).complete
        with pytest.raises(DriverError, match="half made"):
            await driver.set_power(new_request.id, Power.RUNNING)
        server.sh(f"test ! -e {HOME}/{host.image}.image && touch {HOME}/theirs")
        await driver.destroy(new_request.id)
    assert server.sh(f"ls {HOME} && rm -r {HOME}") == "theirs"
