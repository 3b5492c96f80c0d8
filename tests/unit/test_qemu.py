"""The qemu driver, as far as it goes with no guest: QEMU refuses this image's kernel."""

import asyncio
import fcntl
import json
import os
import shutil
import socket
import subprocess
import tarfile
from contextlib import contextmanager
from dataclasses import replace

import pytest

from boatyard_drivers import accelerator, forwards
from boatyard_drivers.accelerator import Accelerator
from boatyard_drivers.protocol import (
    API_PORT,
    SSH_PORT,
    DriverError,
    DriverSettings,
    HostUnfit,
    MachineRequest,
    Power,
    Size,
)
from boatyard_drivers.qemu import console, saved
from boatyard_drivers.qemu.driver import QemuDriver
from boatyard_drivers.qemu.folder import Boot, Folder
from boatyard_drivers.qemu.inventory import Inventory
from tests.contract.machines import AWKWARD

REQUEST = MachineRequest(
    id="one",
    installation="ours",
    cluster="c",
    size=Size(cpus=1, memory=64 << 20, disk=2 << 30),
    image="abc",
    seed={"/etc/hostname": "né\n"},
)


@pytest.fixture
def driver(tmp_path):
    image = tmp_path / "images" / "abc"
    image.mkdir(parents=True)
    subprocess.run(["qemu-img", "create", "-qf", "qcow2", image / "disk.qcow2", "1G"], check=True)
    for name in ("kernel", "initrd", "cmdline"):
        (image / name).write_text("")
    return QemuDriver(DriverSettings(directory=tmp_path / AWKWARD, images=image.parent, options={}))


@pytest.fixture
async def folder(driver, tmp_path):
    with pytest.raises(DriverError, match="kernel"):
        await driver.create(REQUEST)
    return Inventory(tmp_path / AWKWARD).folder("one")


@pytest.mark.parametrize(
    ("flags", "device", "expected"),
    [
        ("fpu vmx aes", "present", Accelerator.KVM),
        ("fpu svm", "present", Accelerator.KVM),
        ("fpu svm_lock hypervisor", "present", Accelerator.EMULATION),
        ("fpu vmx", "absent", Accelerator.EMULATION),
    ],
)
def test_kvm_needs_both_the_flag_and_the_device(tmp_path, flags, device, expected):
    (tmp_path / "cpuinfo").write_text(f"flags\t: {flags}\n")
    (tmp_path / "present").touch()
    assert accelerator.detect(tmp_path / "cpuinfo", tmp_path / device) is expected


async def test_a_missing_qemu_names_its_package(driver, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HostUnfit, match="install qemu-system-x86"):
        await driver.probe()


async def test_a_failed_create_leaves_a_marked_machine_that_cannot_run(driver, folder):
    (machine,) = await driver.list()
    assert (machine.installation, machine.complete, machine.power) == ("ours", False, Power.STOPPED)
    with pytest.raises(DriverError, match="half made"):
        await driver.set_power("one", Power.RUNNING)


async def test_the_seed_is_a_tar_of_private_files(folder):
    with tarfile.open(folder.seed) as seed:
        (member,) = seed.getmembers()
        assert (member.name, member.mode, member.uid) == ("etc/hostname", 0o600, 0)
        assert seed.extractfile(member).read().decode() == "né\n"


async def test_machines_share_their_image_when_the_cache_is_gone(driver, folder, tmp_path):
    shutil.rmtree(tmp_path / "images")
    with pytest.raises(DriverError, match="QEMU"):
        await driver.create(replace(REQUEST, id="two"))
    assert folder.base.stat().st_nlink == 2
    for machine_id in ("one", "two"):
        await driver.destroy(machine_id)
    assert list(folder.path.parent.iterdir()) == []
    with pytest.raises(DriverError, match="boatyard prefetch"):
        await driver.create(REQUEST)


async def test_a_disk_smaller_than_the_image_is_refused_and_can_be_corrected(driver):
    with pytest.raises(DriverError, match="1024Mi or more"):
        await driver.create(replace(REQUEST, size=replace(REQUEST.size, disk=1 << 20)))
    with pytest.raises(DriverError, match="QEMU"):
        await driver.create(REQUEST)
    assert (await driver.get("one")).size == REQUEST.size


async def test_a_process_with_a_stale_pid_is_left_alone(driver, folder):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=folder.path) as bystander:
        folder.pid.write_text(str(bystander.pid))
        assert (await driver.get("one")).power is Power.STOPPED
        await driver.destroy("one")
        assert bystander.poll() is None


@contextmanager
def seemingly_running(folder):
    with folder.process_lock.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


async def test_what_a_power_cut_leaves_is_a_stopped_machine_whose_qemu_starts_again(driver, folder):
    folder.complete.touch()
    folder.launch_file.write_text("")  # It is never synced.
    folder.pid.write_text("1")
    assert folder.monitor.is_socket()
    (machine,) = await driver.list()
    assert (machine.power, machine.complete) == (Power.STOPPED, True)
    with pytest.raises(DriverError, match="kernel"):
        await driver.set_power("one", Power.RUNNING)


def test_only_a_port_that_is_taken_is_replaced():
    before = forwards.choose({}, set(), None)
    with socket.create_server(("127.0.0.1", before[SSH_PORT])):
        after = forwards.choose(before, set(before.values()), None)
    assert [guest for guest in before if before[guest] != after[guest]] == [SSH_PORT]


@pytest.mark.parametrize(
    ("text", "words"),
    [(json.dumps({"format": 2}), "newer Boatyard"), ("[", "damaged. Restore"), (None, "missing. Restore")],
)
async def test_a_record_that_cannot_be_read_is_kept_and_stops_no_other_machine(driver, folder, text, words):
    folder.record_file.unlink()
    if text:
        folder.record_file.write_text(text)
    for outcome in await asyncio.gather(
        driver.list(), driver.get("one"), driver.destroy("one"), return_exceptions=True
    ):
        assert isinstance(outcome, DriverError)
        assert words in str(outcome)
    assert folder.disk.exists()
    await driver.fence()
    with pytest.raises(DriverError, match="kernel"):
        await driver.create(replace(REQUEST, id="two"))
    await driver.destroy("two")


async def test_a_running_guest_is_reached_without_its_record_but_not_without_its_ports(driver, folder):
    folder.record_file.write_text("")
    launch = json.loads(folder.launch_file.read_text())
    with seemingly_running(folder), socket.create_server(("127.0.0.1", launch["ports"][str(API_PORT)])):
        (await driver.connect("one", API_PORT)).close()
        folder.launch_file.write_text(json.dumps(launch | {"ports": {}}))
        with pytest.raises(DriverError, match="Restart its cluster"):
            await driver.connect("one", API_PORT)


async def test_memory_that_a_newer_boatyard_saved_is_refused_and_kept(driver, folder):
    folder.complete.touch()
    folder.saved.mkdir()
    folder.saved_seal.write_text(json.dumps({"format": 2}))
    for call, argument in ((driver.set_power, Power.RUNNING), (driver.resize, REQUEST.size)):
        with pytest.raises(HostUnfit, match="newer Boatyard"):
            await call("one", argument)
    assert (await driver.get("one")).saved


async def test_a_long_console_log_is_cut_to_its_end(driver, folder):
    folder.console.write_bytes(b"\xff" * console.LIMIT + b"last")
    await driver.get("one")
    assert folder.console.stat().st_size == console.CONSOLE_KEPT
    assert (await driver.console("one")).endswith("last")


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda folder: os.truncate(folder.saved_ram, 1), "damaged"),
        (lambda folder: folder.saved_ram.unlink(), "damaged"),
        (lambda folder: folder.saved_devices.write_text("STATE"), "damaged"),
        (lambda folder: folder.saved_seal.write_text("{"), "damaged"),
        (lambda folder: folder.saved_seal.unlink(), "interrupted"),
        (lambda folder: os.utime(folder.disk, (1, 1)), "disk has changed"),
        (lambda folder: saved.seal(folder, Boot(id="b", processor="kvm", memory_lost=""), "q35"), "with kvm"),
    ],
)
def test_saved_memory_is_trusted_only_as_it_was_sealed(tmp_path, harm, words):
    folder = Folder(tmp_path)
    folder.saved.mkdir()
    for path in (folder.disk, folder.saved_ram, folder.saved_devices):
        path.write_text("state")
    saved.seal(folder, Boot(id="b", processor="emulation", memory_lost=""), "q35")
    assert saved.inspect(folder, "emulation").boot.id == "b"
    harm(folder)
    with pytest.raises(saved.Unusable, match=words):
        saved.inspect(folder, "emulation")
