"""What every driver must do. To hold a new one to it, add its name to `driver_name`."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from boatyard_drivers.protocol import SSH_PORT, DriverError, HostUnfit, NoSuchMachine, Power, Size, Stage
from boatyard_drivers.registry import open_driver
from tests.contract.libvirtd import ON_LIBVIRT
from tests.contract.machines import SIZE, closing, request_for

pytestmark = pytest.mark.timeout(600)
ON_SSH = pytest.param("ssh", marks=[pytest.mark.vm, pytest.mark.slow])


@pytest.fixture(
    scope="module", params=["sim", "pretend", pytest.param("qemu", marks=pytest.mark.vm), *ON_LIBVIRT, ON_SSH]
)
def driver_name(request):
    return request.param


async def test_the_host_reports_its_room(host, driver):
    report = await driver.probe()
    assert report.free_disk > 0
    assert report.free_memory >= SIZE.memory
    assert (report.accelerator == "simulation") == host.pretend
    assert driver.capabilities.simulated == (host.driver == "sim")


async def test_an_unknown_option_is_named(host):
    with pytest.raises(HostUnfit, match="colour"):
        await open_driver(host.driver, replace(host.settings, options={"colour": "red"})).probe()


async def test_a_machine_that_is_gone_is_absent_or_an_error(driver):
    assert await driver.get("gone") is None
    await driver.destroy("gone")
    for call, *arguments in [
        (driver.set_power, Power.RUNNING),
        (driver.shut_down,),
        (driver.resize, SIZE),
        (driver.mark, Stage.RELEASED),
        (driver.console,),
        (driver.connect, SSH_PORT),
    ]:
        with pytest.raises(NoSuchMachine):
            await call("gone", *arguments)


@pytest.mark.parametrize("machine_id", ["", "..", "../escape", "a,b", "-x"])
async def test_an_id_that_is_not_a_plain_name_is_refused(host, driver, machine_id):
    with pytest.raises(DriverError, match="not a valid id"):
        await driver.create(request_for(host.image, id=machine_id))


async def test_a_machine_has_its_marks_from_its_first_moment(host, driver, new_request):
    async with host.reporting(new_request.id) as appeared:
        before = datetime.now(UTC)
        creating = asyncio.create_task(driver.create(new_request))
        await appeared
        first = await driver.get(new_request.id)
    assert (first.installation, first.cluster, first.stage) == ("ours", "contract", Stage.LAUNCHING)
    assert before <= first.created <= datetime.now(UTC)
    made = await creating
    assert (made.power, made.complete, made.size, made.image) == (Power.RUNNING, True, SIZE, host.image)
    assert all((made.boot, made.run, made.mesh_endpoint))


@pytest.mark.parametrize("seconds", [0, 0.02, 0.05, 0.1])
async def test_a_cancelled_create_is_finished_by_the_next(driver, new_request, seconds):
    creating = asyncio.create_task(driver.create(new_request))
    await asyncio.sleep(seconds)
    creating.cancel()
    with suppress(asyncio.CancelledError):
        await creating
    made = await driver.create(new_request)
    assert (made.power, made.complete) == (Power.RUNNING, True)


async def test_destroy_leaves_nothing_and_is_reported(host, driver, new_request):
    await driver.create(new_request)
    async with host.reporting(new_request.id) as ended:
        await driver.destroy(new_request.id)
        await ended
    assert new_request.id not in {machine.id for machine in await driver.list()}
    assert not [path for path in host.kept() if new_request.id in path]


async def test_creating_again_changes_nothing(driver, machine, shared_request):
    assert await driver.create(shared_request) == machine


async def test_another_installation_cannot_take_over_an_id(driver, machine, shared_request):
    with pytest.raises(DriverError, match="another installation"):
        await driver.create(replace(shared_request, installation="theirs"))


async def test_other_drivers_see_the_machine_and_its_new_mark(host, driver, machine):
    await driver.mark(machine.id, Stage.IN_SERVICE)
    await driver.close()
    async with closing(host.open()) as other:
        assert await other.list() == [replace(machine, stage=Stage.IN_SERVICE)]


async def test_many_streams_reach_the_guest_at_once(driver, machine):
    loop = asyncio.get_running_loop()

    async def exchange():
        with await driver.connect(machine.id, SSH_PORT) as stream:
            assert not stream.getblocking()
            await loop.sock_sendall(stream, b"SSH-2.0-contract\r\n")
            return await loop.sock_recv(stream, 4)

    assert await asyncio.gather(*(exchange() for _ in range(8))) == [b"SSH-"] * 8
    with pytest.raises(DriverError, match="not 80"):
        await driver.connect(machine.id, 80)


@pytest.mark.parametrize(
    "way", [[Power.PAUSED], [Power.STOPPED], [Power.PAUSED, Power.STOPPED]], ids="-".join
)
async def test_a_machine_carries_on_after_sleeping(driver, machine, way):
    for power in way:
        asleep = await driver.set_power(machine.id, power)
        assert (asleep.power, asleep.saved) == (power, power is Power.STOPPED and driver.capabilities.save)
        assert await driver.set_power(machine.id, power) == await driver.get(machine.id) == asleep
    awake = await driver.set_power(machine.id, Power.RUNNING)
    assert awake.run != machine.run
    assert (awake.boot != machine.boot) == (Power.STOPPED in way and not driver.capabilities.save)
    assert replace(awake, run=machine.run, boot=machine.boot) == machine
    assert await driver.set_power(machine.id, Power.RUNNING) == awake


async def test_a_stopped_machine_is_reported_and_neither_pauses_nor_connects(host, driver, machine):
    async with host.reporting(machine.id) as ended:
        stopped = await driver.set_power(machine.id, Power.STOPPED)
        await ended
    assert await driver.set_power(machine.id, Power.PAUSED) == stopped
    with pytest.raises(DriverError, match="not running"):
        await driver.connect(machine.id, SSH_PORT)


async def test_a_smaller_disk_is_refused_before_anything_stops(driver, machine):
    with pytest.raises(DriverError, match="cannot shrink"):
        await driver.resize(machine.id, replace(SIZE, disk=SIZE.disk - (1 << 20)))
    assert await driver.get(machine.id) == machine


async def test_what_the_driver_keeps_is_for_its_owner_alone(host, machine):
    assert [path for path, mode in host.kept().items() if mode & 0o077] == []


async def test_after_a_shutdown_a_machine_boots_with_its_new_size(driver, machine):
    await driver.set_power(machine.id, Power.STOPPED)
    down = await driver.shut_down(machine.id)
    assert (down.power, down.saved) == (Power.STOPPED, False)
    assert await driver.console(machine.id)
    size = Size(cpus=2, memory=768 << 20, disk=5 << 30)
    assert await driver.resize(machine.id, size) == replace(down, size=size)
    again = await driver.set_power(machine.id, Power.RUNNING)
    assert again.boot != machine.boot
    assert (again.size, again.memory_lost) == (size, "")
