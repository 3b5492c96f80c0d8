"""Single steps of the loops, in states that a running controller cannot be held in."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest

from boatyard.api import names
from boatyard.api.base import Key
from boatyard.controllers import keyring
from boatyard.controllers.engine import loop
from boatyard.controllers.engine.run import Run, Waiting
from boatyard.controllers.nodeclaim import launch, power
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.controllers.settings import Timings
from boatyard.controllers.warmpool import refill, stock
from boatyard.controllers.world import World
from boatyard.errors import BoatyardError, NeedsPerson
from boatyard_drivers.protocol import Stage
from boatyard_drivers.sim import faults

DAY = timedelta(days=1)
NEWER = {"annotations": {keyring.FORMAT_ANNOTATION: "2"}}


def body(name, namespace=None, metadata=(), **parts):
    own = {"name": name, "namespace": namespace, "uid": name, "resourceVersion": "1"}
    return {"metadata": own | dict(metadata), **parts}


def stored(store, *arguments, **parts):
    store.put(made := body(*arguments, **parts))
    return store.get(Key(made["metadata"]["namespace"], made["metadata"]["name"]))


@pytest.fixture
def world(tmp_path, monkeypatch):
    """Its client only records what it is asked."""
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path))
    world = World(AsyncMock(), "ours", Timings())
    stored(world.hosts, "local", spec={"driver": "sim"})
    return world


@pytest.fixture
def machine(world):
    directory = world.drivers["local"].settings.directory
    return faults.plant(directory, "m", installation="ours", cluster="c", stage=Stage.IN_SERVICE)


@pytest.fixture
def run(world, machine):
    """Of a worker that is installed and awake."""
    spec = {"machineID": "m", "identity": "c", "host": "local", "index": 1, "kubernetesVersion": "1.34.3"}
    status = {"kubernetesVersion": "1.34.3", "power": "Running", "run": f"{machine.run}-{power.host_slept()}"}
    claim = stored(world.claims, "dev-1", "a", spec=spec | {"power": "Running"}, status=status)
    run = ClaimRun(world, claim)
    run.bootstrapper, run.save = AsyncMock(), AsyncMock()
    return run


@pytest.fixture
def pool(world):
    pool = stored(world.warm_pools, "pool", spec={"size": 1})
    return Run(world.client, world.warm_pools, loop.Loop("WarmPool"), pool)


async def test_a_machine_is_not_lost_for_one_answer_that_lacks_it(run, machine):
    run.host.driver.get = AsyncMock(side_effect=[None, machine, None, None])
    assert [await run.step(launch.launch(run)) for _ in range(3)] == [False, True, False]
    assert (run.stalls, run.claim.awake) == ([], True)
    with pytest.raises(NeedsPerson, match="are gone"):
        await launch.launch(run)


async def test_a_resize_that_the_host_cannot_make_is_refused_and_the_node_stays_up(run, machine):
    run.host.driver.capabilities = replace(run.host.driver.capabilities, resize=False)
    run.spec.cpus = 4
    assert await power.keep_running(run, machine) == machine
    assert ([note.reason for note in run.stalls], run.claim.awake) == (["CannotResize"], True)
    run.save.assert_not_awaited()


async def test_a_guest_is_told_the_time_once_after_its_host_has_slept(run, machine, monkeypatch):
    await power.keep_running(run, machine)
    run.bootstrapper.resume.assert_not_awaited()
    slept = power.host_slept() + int(DAY.total_seconds())
    monkeypatch.setattr(power, "host_slept", lambda: slept)
    for _ in range(2):
        await power.keep_running(run, machine)
    run.bootstrapper.resume.assert_awaited_once_with(run.plan(), None)


async def test_a_deadline_that_passes_while_the_host_sleeps_is_met_when_it_wakes(monkeypatch):
    monkeypatch.setattr(loop, "CLOCK_CHECK_SECONDS", 0.01)
    queue, reconciled, tomorrow = loop.Loop("Test"), asyncio.Queue(), loop.now() + DAY
    queue.start(reconciled.put)
    queue.wake_at(Key("a", "dev"), tomorrow)
    monkeypatch.setattr(loop, "now", lambda: tomorrow)
    assert await reconciled.get() == Key("a", "dev")


async def test_an_object_that_a_listener_fails_on_spoils_no_list(world):
    seen = []
    world.clusters.listen(lambda cluster, *_: cluster.metadata.labels["absent"])
    world.clusters.listen(lambda cluster, *_: seen.append(cluster.metadata.name))
    world.client.snapshot.return_value = [body("one", "a"), body("two", "a")], "1"
    await world.clusters.relist()
    assert seen == ["one", "two"]


async def test_an_unreadable_cluster_is_named_once_and_nothing_is_collected_meanwhile(world):
    clusters = [body("dev", "a", status={"deleteAt": "0000-01-01T00:00:00Z"})]
    world.client.snapshot.side_effect = lambda kind, **_: (clusters if kind.name == "Cluster" else [], "1")
    for _ in range(2):
        with pytest.raises(BoatyardError, match="a/dev cannot be read"):
            await world.confirm_owners()
    ((event,),) = (call.args for call in world.client.create.await_args_list)
    assert (event["involvedObject"]["name"], "status.deleteAt" in event["message"]) == ("dev", True)
    clusters.clear()
    await world.confirm_owners()


async def test_secrets_of_a_newer_boatyard_and_damaged_ones_are_refused(world):
    stored(world.secrets, "keys-new", names.SYSTEM_NAMESPACE, NEWER)
    stored(world.secrets, "keys-damaged", names.SYSTEM_NAMESPACE)
    for identity, cause in (("new", "newer Boatyard"), ("damaged", "lacks 'ca.crt'")):
        with pytest.raises(NeedsPerson, match=cause):
            world.keyring[identity]
    world.client.get.return_value = body(names.INSTALLATION_SECRET, names.SYSTEM_NAMESPACE, NEWER)
    with pytest.raises(NeedsPerson, match="newer Boatyard"):
        await keyring.installation_id(world.client)


@pytest.mark.parametrize(("age", "reason"), [(timedelta(), "GivingWay"), (DAY, "NoHost")])
async def test_a_pool_gives_way_to_a_new_cluster_but_not_to_one_that_never_comes_up(world, pool, age, reason):
    stored(world.clusters, "dev", "a", {"creationTimestamp": pool.now - age}, status={"phase": "Creating"})
    with pytest.raises(Waiting) as waiting:
        await refill.refill(world, pool)
    assert waiting.value.note.reason == reason


@pytest.mark.parametrize("host", ["lost", "gone"])
async def test_a_spare_whose_host_is_lost_or_gone_is_discarded(world, pool, host):
    stored(
        world.hosts, "lost", None, {"annotations": {names.LOST_ANNOTATION: "true"}}, spec={"driver": "sim"}
    )
    labels = {"labels": {names.WARM_POOL_LABEL: "pool"}}
    stored(world.clusters, "spare", names.SYSTEM_NAMESPACE, labels, status={"host": host})
    world.client.delete.return_value = None
    await stock.tend(world, pool)
    assert not list(world.clusters)
