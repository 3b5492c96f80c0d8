"""Plug-ins that are faulty or can do less. tests/contract has one that is sound."""

import asyncio
import itertools
import json
import os
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import EntryPoint, EntryPoints

import psutil
import pytest
from pydantic import ValidationError

from boatyard_drivers import registry
from boatyard_drivers.plugin import client, messages, process
from boatyard_drivers.protocol import SSH_PORT, Capabilities, DriverError, DriverSettings, HostUnfit, Power
from tests.contract.machines import SIZE, request_for
from tests.unit import scripted_plugin
from tests.unit.garbling import distortions

TOKEN = "hunter2-token"
REQUEST = request_for("image")
MACHINE = {
    "id": "m",
    "installation": "i",
    "cluster": "c",
    "stage": "launching",
    "image": "",
    "power": "Running",
    "created": "2030-01-01T00:00:00Z",
    "size": vars(SIZE),
}


@pytest.fixture
async def plugin(tmp_path, monkeypatch):
    """Opens the plug-in for a new Host, with these faults."""
    scripted_plugin.install(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    drivers, numbers = [], itertools.count()

    def open_with(name="scripted", **faults):
        directory = tmp_path / str(next(numbers))
        settings = DriverSettings(
            directory=directory, images=tmp_path, options=faults, credentials={"token": TOKEN}
        )
        drivers.append(registry.open_driver(name, settings))
        return drivers[-1]

    yield open_with
    for driver in drivers:
        await driver.close()


def opened(tmp_path):
    return json.loads((tmp_path / "0/opened").read_text())


def calls(tmp_path):
    return (tmp_path / "0/calls").read_text().split()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("hang", 'did not answer "get" within'),
        ("crash", "ended with status 3"),
        ("flood", "a line of over 2 MiB"),
        ("Starting up...", "not a reply"),
        (f'{{"id": 3, "result": {"[" * 300}{"]" * 300}}}', "not a reply"),
        ('{"id": 99, "result": null}', "a call that was not made"),
    ],
    ids=lambda text: text[:12],
)
async def test_a_fault_fails_one_host_and_the_plugin_starts_again(
    plugin, tmp_path, monkeypatch, fault, words
):
    faulty, sound = plugin(get=fault), plugin()
    await asyncio.gather(faulty.probe(), sound.probe())
    first = opened(tmp_path)["pid"]
    following = asyncio.ensure_future(anext(faulty.changes()))
    with monkeypatch.context() as patch:
        patch.setattr(client, "QUICK_SECONDS", 0.2 if fault == "hang" else 30)
        failing = asyncio.create_task(faulty.get("m"))
        await asyncio.sleep(0)
    assert await sound.list() == []
    for waiting in (failing, following):
        with pytest.raises(DriverError, match=words):
            await waiting
    assert await faulty.get("m") is None
    assert not psutil.pid_exists(first)


async def test_a_plugin_that_hangs_as_it_opens_is_tried_once_for_all_its_callers(plugin, monkeypatch):
    monkeypatch.setattr(client, "QUICK_SECONDS", 0.3)
    driver = plugin(open="hang")
    failures = await asyncio.gather(*(driver.list() for _ in range(3)), return_exceptions=True)
    assert ['did not answer "open"' in str(failure) for failure in failures] == [True] * 3


async def test_following_a_plugin_that_has_to_start_reports_every_machine(plugin):
    driver = plugin(list="crash")
    await driver.create(REQUEST)
    with pytest.raises(DriverError):
        await driver.list()
    assert await anext(driver.changes()) == REQUEST.id


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({}, "no result"),
        ({"result": {"id": "m"}}, "installation: Field required"),
        ({"result": MACHINE | {"id": "other"}}, "asked for m"),
        ({"result": MACHINE | {"created": "2030-01-01T00:00:00"}}, "time zone"),
        ({"result": MACHINE | {"mesh_endpoint": "a:1\n[Peer]"}}, "address:port"),
        ({"result": MACHINE | {"memory_lost": "x" * 2000}}, "over 1000"),
        ({"result": MACHINE | {"created": "9999-12-31T00:00:00Z"}}, "a year"),
        ({"result": MACHINE | {"size": vars(SIZE) | {"memory": -1}}}, "negative"),
    ],
)
async def test_a_bad_answer_is_named_and_never_taken_for_a_missing_machine(plugin, reply, words):
    with pytest.raises(DriverError, match=words):
        await plugin(get=reply).get("m")


async def test_a_change_that_answers_with_another_machine_fails(plugin):
    with pytest.raises(DriverError, match="asked for mine, and gave m"):
        await plugin(shut_down={"result": MACHINE}).shut_down("mine")


def test_a_list_full_of_faults_is_refused_at_its_first():
    with pytest.raises(ValidationError) as refusal:
        messages.MACHINES.validate_python([{}] * 10_000)
    assert {error["loc"][0] for error in refusal.value.errors()} == {0}


@pytest.mark.parametrize(
    ("form", "result"),
    [
        (messages.MACHINE, MACHINE | {"clock_moved": 1, "mesh_endpoint": "a:1"}),
        (messages.REPORT, {"accelerator": "kvm", "cpus": 1, "memory": 1, "free_memory": 1, "free_disk": 1}),
        (messages.GREETING, {"protocol": 1, "capabilities": {"save": True}}),
        (messages.ADDRESS, {"address": "127.0.0.1", "port": 1}),
    ],
    ids=["machine", "report", "greeting", "address"],
)
def test_a_garbled_reply_is_refused_or_checks_out_again(form, result):
    accepted = []
    for line in distortions({"id": 1, "result": result, "error": None}):
        with suppress(ValidationError):
            accepted.append(form.validate_python(messages.LINE.validate_json(line).result))
    assert accepted
    assert [form.validate_json(form.dump_json(each)) for each in accepted] == accepted


async def test_credentials_reach_the_plugin_on_its_input_alone(plugin, tmp_path):
    await plugin().probe()
    assert opened(tmp_path)["credentials"] == {"token": TOKEN}
    running = psutil.Process(opened(tmp_path)["pid"])
    assert TOKEN not in f"{running.cmdline()} {running.environ()}"


@pytest.mark.parametrize("fault", ["echo", "blame"])
async def test_an_error_is_short_and_holds_no_credential(plugin, fault):
    with pytest.raises(DriverError) as failure:
        await plugin(open=fault).probe()
    assert TOKEN not in str(failure.value)
    assert len(str(failure.value)) < 1100


async def test_another_protocol_version_makes_the_host_unfit(plugin):
    with pytest.raises(HostUnfit, match="speaks protocol 2"):
        await plugin(greeting={"protocol": 2}).probe()


async def test_a_plugin_that_can_do_less_shuts_down_and_says_what_it_cannot(plugin, tmp_path):
    driver = plugin(greeting={"protocol": 1, "capabilities": {"simulated": True}})
    machine = await driver.create(REQUEST)
    assert driver.capabilities == Capabilities(pause=False, save=False, resize=False, simulated=False)
    with pytest.raises(HostUnfit, match="cannot pause"):
        await driver.set_power(machine.id, Power.PAUSED)
    with pytest.raises(HostUnfit, match="cannot resize"):
        await driver.resize(machine.id, replace(SIZE, cpus=2))
    assert await driver.get(machine.id) == machine
    stopped = await driver.set_power(machine.id, Power.STOPPED)
    assert (stopped.power, stopped.saved, calls(tmp_path)[-1]) == (Power.STOPPED, False, "shut_down")


async def test_a_change_waits_for_a_cancelled_one_that_the_plugin_still_has(plugin, tmp_path):
    driver = plugin(create="slow")
    await driver.probe()
    with suppress(TimeoutError):
        await asyncio.wait_for(driver.create(REQUEST), 0.05)
    await driver.destroy(REQUEST.id)
    assert calls(tmp_path)[-2:] == ["create", "destroy"]


async def test_a_machine_can_be_reached_through_a_unix_socket(plugin, tmp_path):
    answer = {"result": {"path": str(tmp_path / "s")}}
    with pytest.raises(DriverError, match="cannot be reached"):
        await plugin(connect=answer).connect("m", SSH_PORT)
    with (
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as server,
        await plugin(connect=answer).connect("m", SSH_PORT) as near,
        server.accept()[0] as far,
    ):
        near.send(b"hello")
        assert far.recv(5) == b"hello"


async def test_closing_ends_a_plugin_that_will_not_go(plugin, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_GRACE_SECONDS", 0.05)
    driver = plugin(close="hang")
    await driver.probe()
    await driver.close()
    assert not psutil.pid_exists(opened(tmp_path)["pid"])
    with pytest.raises(DriverError, match="closed"):
        await driver.probe()


async def test_a_program_that_cannot_run_makes_the_host_unfit(plugin, tmp_path):
    (tmp_path / "boatyard-driver-scripted").write_text("#!/no/such/interpreter\n")
    with pytest.raises(HostUnfit, match="#! line"):
        await plugin().probe()


async def test_an_unknown_driver_lists_the_plugins_and_a_path_is_no_name(plugin, tmp_path, monkeypatch):
    (tmp_path / "boatyard-driver-in").mkdir()
    monkeypatch.chdir(tmp_path)
    for name in ("typo", "in/../boatyard-driver-scripted"):
        with pytest.raises(HostUnfit, match="qemu, scripted, sim"):
            plugin(name)


@pytest.mark.parametrize(
    ("target", "words"),
    [("boatyard_drivers.sim.driver:SimDriver", "claims to be simulated"), ("absent:Driver", "does not load")],
)
async def test_a_faulty_entry_point_makes_the_host_unfit(plugin, monkeypatch, target, words):
    found = EntryPoints([EntryPoint("mine", target, "boatyard.drivers")])
    monkeypatch.setattr(registry, "entry_points", lambda group: found)
    with pytest.raises(HostUnfit, match=words):
        plugin("mine")


async def test_a_missing_libvirt_extra_is_named_with_its_install_command(plugin, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("boatyard_drivers.libvirt")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "libvirt", None)
    with pytest.raises(HostUnfit, match="pip install libvirt-python"):
        plugin("libvirt")
