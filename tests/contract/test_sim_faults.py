import asyncio
import subprocess
import sys
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from boatyard_drivers.protocol import DriverError, DriverSettings, HostUnfit, NoSuchMachine, Power
from boatyard_drivers.sim import faults
from boatyard_drivers.sim.driver import SimDriver
from boatyard_drivers.sim.options import Options
from tests.contract.machines import request_for

REQUEST = request_for("", id="one")


def sim(directory, **options):
    return SimDriver(DriverSettings(directory=directory, images=directory, options=options))


@pytest.mark.parametrize(("value", "seconds"), [("200ms", 0.2), ("2s", 2), (1.5, 1.5), ("3", 3)])
def test_a_delay_has_a_unit_or_is_seconds(value, seconds):
    assert Options.parse({"createDelay": value}).create_delay == seconds


@pytest.mark.parametrize(
    "options",
    [{"createDelay": "soon"}, {"createDelay": -1}, {"failureRate": 2}, {"failureRate": {"fly": 0.1}}],
)
def test_a_bad_option_is_refused(tmp_path, options):
    with pytest.raises(HostUnfit, match=r"Write|It has"):
        sim(tmp_path, **options)


async def test_a_machine_destroyed_during_its_delay_does_not_return(tmp_path):
    driver = sim(tmp_path, createDelay="10ms")
    creating = asyncio.create_task(driver.create(REQUEST))
    await asyncio.sleep(0)
    assert not (await driver.get("one")).complete
    disk = driver.disk("one")
    await driver.destroy("one")
    with pytest.raises(NoSuchMachine):
        await creating
    assert not disk.exists()
    assert [entry.action for entry in faults.history(tmp_path)] == ["create", "destroy"]


@pytest.mark.parametrize("after_effect", [False, True])
async def test_the_next_calls_fail_before_or_after_their_effect(tmp_path, after_effect):
    driver = sim(tmp_path)
    faults.fail_next(tmp_path, "create", 2, after_effect=after_effect)
    for _ in range(2):
        with pytest.raises(DriverError, match="told to fail"):
            await driver.create(REQUEST)
    assert bool(await driver.get("one")) is after_effect
    await driver.create(REQUEST)
    assert len(faults.history(tmp_path)) == 1


async def test_cleared_faults_do_not_happen(tmp_path):
    faults.fail_next(tmp_path, "list")
    faults.clear(tmp_path)
    assert await sim(tmp_path).list() == []


async def test_a_seed_fixes_which_calls_fail(tmp_path):
    async def failures(seed):
        driver = sim(tmp_path, failureRate={"list": 0.5}, seed=seed)
        return list(
            map(bool, await asyncio.gather(*(driver.list() for _ in range(40)), return_exceptions=True))
        )

    assert await failures(1) == await failures(1) != await failures(2)


async def test_a_crash_from_another_process_is_reported(tmp_path):
    planted = faults.plant(tmp_path, "one", installation="theirs", age=timedelta(hours=1))
    assert datetime.now(UTC) - planted.created >= timedelta(hours=1)
    driver = sim(tmp_path)
    crash = "import pathlib, boatyard_drivers.sim.faults as f; f.crash(pathlib.Path(), 'one')"
    async with aclosing(driver.changes()) as changes:
        reported = asyncio.ensure_future(anext(changes))
        await asyncio.sleep(0)
        subprocess.run([sys.executable, "-c", crash], cwd=tmp_path, check=True)
        assert await reported == "one"
    crashed = await driver.get("one")
    assert (crashed.power, crashed.saved) == (Power.STOPPED, False)


@pytest.mark.parametrize(("text", "words"), [("{", "is damaged"), ('{"format": 2}', "newer Boatyard")])
async def test_a_record_that_cannot_be_read_is_kept_and_stops_no_other_machine(tmp_path, text, words):
    driver = sim(tmp_path)
    (record := tmp_path / "sim/machines/spoilt").write_text(text)
    for call in (driver.list, partial(driver.destroy, "spoilt")):
        with pytest.raises(DriverError, match=words):
            await call()
    async with aclosing(driver.changes()) as changes:
        reported = asyncio.ensure_future(anext(changes))
        await asyncio.sleep(0)
        await driver.create(REQUEST)
        assert await reported == "one"
    assert record.read_text() == text
