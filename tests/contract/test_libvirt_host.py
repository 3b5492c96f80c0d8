"""The libvirt driver, as far as it goes with no guest: QEMU refuses these images' kernels."""

import asyncio
import signal
import subprocess
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest

from boatyard_drivers.protocol import DriverError, DriverSettings, HostUnfit, Power
from boatyard_drivers.registry import open_driver
from tests.contract.libvirtd import libvirtd
from tests.contract.machines import SIZE, closing, request_for

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(300)]
CMDLINE = "a=\"</cmdline><b/>\" & 'c', $(d)"
THEIR_DOMAIN = "<domain type='qemu'><name>{}</name><memory>65536</memory><os><type>hvm</type></os></domain>"


@pytest.fixture(scope="module")
def server():
    with libvirtd() as running:
        yield running


@pytest.fixture
def settings(server, tmp_path):
    for name in ("one", "two", "three"):
        image = tmp_path / name
        image.mkdir()
        for part, text in {"kernel": "", "initrd": "", "cmdline": CMDLINE}.items():
            (image / part).write_text(text)
        subprocess.run(["qemu-img", "create", "-qf", "qcow2", image / "disk.qcow2", "1G"], check=True)
    return DriverSettings(directory=tmp_path / "host", images=tmp_path, options=server.host_spec(False)[0])


@pytest.fixture
def remote(server, settings):
    options, credentials = server.host_spec(remote=True)
    return replace(settings, options=options, credentials=credentials)


@pytest.fixture
async def driver(settings):
    async with closing(open_driver("libvirt", settings)) as opened:
        yield opened
        for machine in await opened.list():
            await opened.destroy(machine.id)


async def probe(settings, **changes):
    async with closing(open_driver("libvirt", replace(settings, **changes))) as driver:
        return await driver.probe()


async def half_make(driver, image, **changes):
    request = request_for(image, **changes)
    with pytest.raises(DriverError, match="kernel"):
        await driver.create(request)
    return request.id


def test_only_a_daemon_on_this_computer_is_local(settings, remote):
    assert [open_driver("libvirt", each).capabilities.local for each in (settings, remote)] == [True, False]


@pytest.mark.parametrize(
    "uri",
    [
        None,
        "test:///default",
        "qemu:///embed",
        "qemu+ssh://127.0.0.1/session",
        "qemu+ssh://me:hunter2@127.0.0.1/session",
        "qemu+ssh://me@127.0.0.1:port/session",
        "qemu+ssh://me@127.0.0.1/session?no_verify=1",
        "qemu+ext:///session?command=true",
        "qemu+unix:///session?socket=a&name=test:///default",
    ],
)
def test_a_uri_of_another_form_is_refused_and_not_quoted(settings, uri):
    with pytest.raises(HostUnfit, match='needs the option "uri"') as refusal:
        open_driver("libvirt", replace(settings, options={"uri": uri}))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("directory", ["relative", "/a,file=/b", "/a&b", "/a\nb", 5])
def test_a_directory_that_libvirt_would_garble_is_refused(settings, directory):
    with pytest.raises(HostUnfit, match="absolute path"):
        open_driver("libvirt", replace(settings, options=settings.options | {"directory": directory}))


async def test_a_local_session_keeps_its_disks_with_the_users_data(server, settings, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(server.home / "data"))
    await probe(settings, options={"uri": server.uri})
    assert (server.home / "data/libvirt/boatyard").is_dir()


async def test_a_failed_create_leaves_marks_by_which_all_of_it_is_destroyed(server, driver):
    machine_id = await half_make(driver, "one", cluster=CMDLINE)
    left = await driver.get(machine_id)
    assert (left.complete, left.power, left.cluster) == (False, Power.STOPPED, CMDLINE)
    assert (
        ElementTree.fromstring(server.virsh("dumpxml", f"boatyard-{left.id}")).findtext("os/cmdline")
        == CMDLINE
    )
    with pytest.raises(DriverError, match="half made"):
        await driver.set_power(machine_id, Power.RUNNING)
    assert machine_id in str(server.volumes())
    server.virsh("vol-delete", server.disks / f"boatyard/machine.{machine_id}.console.log")
    assert await driver.console(machine_id) == ""
    await driver.destroy(machine_id)
    assert machine_id not in str(server.volumes()) + server.virsh("list", "--all")


async def test_a_disk_smaller_than_the_image_is_refused(driver):
    with pytest.raises(DriverError, match="1024Mi or more"):
        await driver.create(request_for("one", size=replace(SIZE, disk=1 << 20)))


async def test_an_image_is_uploaded_once_and_dropped_when_a_newer_finds_it_unused(server, driver):
    await half_make(driver, "one")
    base = server.disks / "boatyard/image.one.disk.qcow2"
    uploaded = base.stat().st_mtime_ns
    await half_make(driver, "one")
    await driver.destroy(await half_make(driver, "two"))
    await half_make(driver, "three")
    assert base.stat().st_mtime_ns == uploaded
    assert {name.split(".")[1] for name in server.volumes() if name.startswith("image.")} == {"one", "three"}


async def test_an_upload_that_was_cut_short_is_done_again(server, settings, driver):
    await half_make(driver, "one")
    (server.disks / "boatyard/image.one.complete").unlink()
    (base := server.disks / "boatyard/image.one.disk.qcow2").write_bytes(b"")
    await half_make(driver, "one")
    assert base.read_bytes() == (settings.images / "one/disk.qcow2").read_bytes()


async def test_other_domains_and_pools_are_left_alone_whatever_their_names(server, driver):
    ours = await half_make(driver, "one")
    clone = ElementTree.fromstring(server.virsh("dumpxml", f"boatyard-{ours}"))
    clone.remove(clone.find("uuid"))
    clone.find("name").text = "boatyard-clone"
    for text in (THEIR_DOMAIN.format("boatyard-theirs"), ElementTree.tostring(clone, encoding="unicode")):
        server.virsh("define", "/dev/stdin", input=text)
    server.virsh("pool-define-as", "boatyard", "dir", "--target", server.home / "theirs")

    def theirs():
        domains = [server.virsh("dumpxml", f"boatyard-{name}") for name in ("theirs", "clone")]
        return domains, server.virsh("pool-dumpxml", "boatyard"), server.virsh("pool-info", "boatyard")

    before = theirs()
    assert [machine.id for machine in await driver.list()] == [ours]
    for name in ("theirs", "clone"):
        with pytest.raises(DriverError, match="already exists"):
            await driver.create(request_for("one", id=name))
        await driver.destroy(name)
    assert theirs() == before


@pytest.mark.parametrize(("text", "words"), [("{", "is damaged"), ('{"format": 2}', "newer Boatyard")])
async def test_marks_that_cannot_be_read_are_kept_and_stop_no_other_machine(server, driver, text, words):
    spoilt = await half_make(driver, "one")
    metadata = ("metadata", f"boatyard-{spoilt}", "https://boatyard.dev/libvirt", "--config")
    sound = server.virsh(*metadata)
    server.virsh(*metadata, "--key", "boatyard", "--set", f"<machine>{text}</machine>")
    try:
        for call in (driver.list, driver.fence, partial(driver.destroy, spoilt)):
            with pytest.raises(DriverError, match=words):
                await call()
        (server.disks / "boatyard/image.two.complete").unlink(missing_ok=True)
        await driver.destroy(await half_make(driver, "two"))
        assert {f"machine.{spoilt}.disk.qcow2", "image.one.disk.qcow2"} <= {*server.volumes()}
    finally:
        server.virsh(*metadata, "--key", "boatyard", "--set", sound)


async def test_a_daemon_that_is_away_or_frozen_is_an_error_until_it_is_back(server, driver, monkeypatch):
    monkeypatch.setattr("boatyard_drivers.libvirt.caller.CONNECT_SECONDS", 0.5)
    server.daemon.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(DriverError, match="does not answer"):
            await driver.list()
    finally:
        server.daemon.send_signal(signal.SIGCONT)
    monkeypatch.undo()
    assert await driver.list() == []
    following = asyncio.ensure_future(anext(driver.changes()))
    await asyncio.to_thread(server.stop)
    with pytest.raises(DriverError, match="was lost"):
        await following
    with pytest.raises(DriverError, match="Failed to connect"):
        await driver.list()
    server.start()
    assert await driver.list() == []


async def test_a_remote_host_needs_the_right_keys(server, remote):
    right = remote.credentials
    for credentials, words in [
        ({}, "needs a secretRef"),
        (
            right | {"ssh-host-publickey": (server.home / "client.pub").read_text()},
            "has the host key SHA256:",
        ),
        (right | {"ssh-privatekey": (server.home / "host").read_text()}, "refuses the key"),
        (right | {"ssh-host-publickey": "ssh-ed25519 AAAA"}, "must be the line"),
        (right | {"ssh-privatekey": right["ssh-privatekey"][:200]}, "must be an SSH private key"),
    ]:
        with pytest.raises(HostUnfit, match=words):
            await probe(remote, credentials=credentials)
    assert (await probe(remote)).free_disk
    assert (server.home / ".local/share/libvirt/boatyard").is_dir()
    assert not remote.directory.exists()


async def test_a_remote_host_says_what_is_wrong_with_it(server, remote):
    server.stop()
    with pytest.raises(DriverError, match=r"cannot be reached: .*libvirt-sock"):
        await probe(remote)
    server.start()
    server.start_sshd("ForceCommand no-such-program")
    with pytest.raises(HostUnfit, match="no virt-ssh-helper"):
        await probe(remote, options=remote.options | {"directory": str(server.disks)})
    server.stop_sshd()
    with pytest.raises(DriverError, match="No SSH connection"):
        await probe(remote)
