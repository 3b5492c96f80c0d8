"""Standalone mode's own programs and files fail under a fleet."""

import shutil
import subprocess

import pytest

from boatyard_drivers.sim import faults
from tests.controller import sim
from tests.mishaps import Fleet, echoes, kill_and_await_successor, with_a_home_of_size
from tests.rig import Handle, Rig

pytestmark = pytest.mark.own_api
WITH_WORKER = {"nodePools": [{"name": "workers"}]}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("faults"), lease_duration="4s")
    try:
        yield rig.up("--driver", "sim")
    finally:
        rig.close()


def test_killing_each_program_under_a_changing_fleet_loses_nothing(rig):
    fleet = []
    for program in ("etcd", "kube-apiserver", "controller", "gateway"):
        fleet += [Handle(rig, "default", f"{program}-{n}", 90).apply(WITH_WORKER) for n in range(2)]
        kill_and_await_successor(rig, program)
    claimed = [machine for cluster in fleet for machine in cluster.ready(nodes="2/2").machine_ids()]
    history = {(entry.action, entry.machine.id) for entry in faults.history(sim.directory(rig))}
    assert history == {("create", machine) for machine in claimed}


@pytest.fixture(scope="module")
def fleet(rig):
    return Fleet(rig)


def test_damaged_routes_keys_and_ports_are_made_again(fleet):
    fleet.damage_files()


def test_lost_etcd_data_is_named_and_a_backup_brings_the_clusters_back(rig, fleet):
    backup = rig.directory / "backup.tar"
    rig.boatyard("down")
    subprocess.run(["tar", "-c", "--sparse", "--format=posix", "-f", backup, "-C", rig.home, "."], check=True)

    database = rig.home / "standalone/etcd/member"
    (database / "snap/db").write_bytes(b"\0{" * 50_000)
    assert "restore the home from a backup" in rig.boatyard("up", check=False).stderr
    shutil.rmtree(database)
    assert "its data is gone" in rig.boatyard("up", check=False).stderr

    rig.home.rename(rig.directory / "old")
    rig.home.mkdir(0o700)
    subprocess.run(["tar", "-x", "-f", backup, "-C", rig.home], check=True)
    backup.unlink()
    rig.up()
    fleet.check()


@pytest.mark.slow
@pytest.mark.timeout(500)
def test_a_controller_cut_off_for_five_minutes_catches_up(fleet):
    with fleet.cut_off():
        assert echoes(fleet.endpoint)


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_a_full_disk_under_the_home_loses_nothing(tmp_path):
    with_a_home_of_size("600m", fill_the_disk, tmp_path)


def fill_the_disk(directory):
    rig = Rig(directory).up("--driver", "sim")
    Fleet(rig).fill_disk()
    assert "Traceback" not in rig.log(), rig.log()
