"""Standalone mode's own programs and files fail under a fleet."""

import os
import signal
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from boatyard.errors import BoatyardError
from boatyard_drivers.sim import faults
from tests.controller import sim
from tests.rig import Handle, Rig, eventually

pytestmark = pytest.mark.own_api
WITH_WORKER = {"nodePools": [{"name": "workers"}]}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("faults"), lease_duration="4s")
    try:
        yield rig.up("--driver", "sim")
    finally:
        rig.close()


def facts(cluster):
    return cluster.machine_ids(), cluster.status["endpoint"], cluster.kubeconfig()


def kill_and_await_successor(rig, program):
    def serves():
        with suppress(BoatyardError):
            return rig.pid(program) not in (None, old) and rig.call(rig.client.answers())

    old = rig.pid(program)
    os.kill(old, signal.SIGKILL)
    eventually(serves, 60, every=0.2)


def test_killing_each_program_under_a_changing_fleet_loses_nothing(rig):
    fleet = []
    for program in ("etcd", "kube-apiserver", "controller", "gateway"):
        fleet += [Handle(rig, "default", f"{program}-{n}", 90).apply(WITH_WORKER) for n in range(2)]
        kill_and_await_successor(rig, program)
    claimed = [machine for cluster in fleet for machine in cluster.ready(nodes="2/2").machine_ids()]
    history = Counter((entry.action, entry.machine.id) for entry in faults.history(sim.directory(rig)))
    assert history == Counter(("create", machine) for machine in claimed)


def test_damaged_routes_are_made_again_with_the_same_ports(rig):
    cluster = Handle(rig, "default", "routed", 60).apply().ready()
    before = facts(cluster)
    routes = list((rig.home / "routes").iterdir())
    for route in routes:
        route.write_bytes(b"\0{")
    kill_and_await_successor(rig, "gateway")
    eventually(lambda: all(route.exists() and route.read_bytes() != b"\0{" for route in routes))
    assert facts(cluster.ready()) == before


def test_a_backup_of_the_home_brings_its_clusters_back(rig):
    cluster = Handle(rig, "default", "kept", 60).apply(WITH_WORKER).ready(nodes="2/2")
    before, backup = facts(cluster), rig.directory / "backup.tar"
    rig.boatyard("down")
    subprocess.run(["tar", "-c", "--sparse", "--format=posix", "-f", backup, "-C", rig.home, "."], check=True)
    rig.home.rename(rig.directory / "old")
    rig.home.mkdir(0o700)
    subprocess.run(["tar", "-x", "-f", backup, "-C", rig.home], check=True)
    backup.unlink()
    rig.up()
    assert facts(cluster.ready(nodes="2/2")) == before
