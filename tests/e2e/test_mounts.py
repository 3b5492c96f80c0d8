import os
import signal

import pytest

from tests.e2e import shared_files, workloads
from tests.e2e.real import ON_CONTROL_PLANE, PATIENCE, RealCluster
from tests.rig import eventually

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1500)]
ODD = "/mnt/it's, $(odd) 100%"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="module")
def cluster(rig, files):
    return make(RealCluster(rig), files)


def prepare(files):
    for name in ("src", "reference"):
        (files / name).mkdir()
        (files / name / "note").write_text(name)
    (files / "secret").write_text("secret")
    return files


def make(cluster, files):
    shared_files.offer(cluster, files / "src", files / "reference")
    cluster.apply({"mounts": [{"hostPath": str(files / "src"), "guestPath": "/src"}]}).ready().load_busybox()
    cluster.deploy(
        workloads.server(
            "web",
            "(while echo tick; do sleep 1; done) >/src/log &",
            container={"volumeMounts": [{"name": "src", "mountPath": "/src"}]},
            volumes=[{"name": "src", "hostPath": {"path": "/src"}}],
            **ON_CONTROL_PLANE,
        )
    )
    return cluster


def works_both_ways(cluster, files, text):
    (files / "src/note").write_text(text)
    cluster.prints("web", f"echo {text} >/src/answer; cat /src/note", text)
    assert (files / "src/answer").read_text() == f"{text}\n"
    # The pod holds this file open, and would stop writing at its first error.
    size = (files / "src/log").stat().st_size
    eventually(lambda: (files / "src/log").stat().st_size != size, 60, every=0.2)


def fails(cluster, command):
    return cluster.ssh(f"! {command} 2>&1")


def test_a_pod_that_is_not_root_reads_and_writes_the_hosts_files(cluster, files):
    works_both_ways(cluster, files, "first")
    works_both_ways(cluster, files, "second-and-longer")


def test_links_work_within_the_guest_and_lead_to_nothing_of_the_host(cluster, files):
    assert cluster.ssh("cd /src; echo inner >a; mkdir b; ln -s ../a b/c; cat b/c") == "inner"
    cluster.ssh(f"ln -s {files} /src/out")
    assert "No such file" in fails(cluster, "cat /src/out/secret")


def test_a_tree_of_fifty_thousand_files_is_walked(cluster, files):
    shared_files.make_tree(files / "src/tree", 50_000, size=0)
    assert cluster.ssh("find /src/tree -type f | wc -l") == "50000"


def test_a_read_only_mount_is_added_live_holds_against_root_and_ends_with_its_root(cluster, files):
    cluster.boatyard("mount", f"{files / 'reference'}:{ODD}", "--read-only")
    assert cluster.ssh("cat /mnt/it*/note") == "reference"
    assert "Read-only" in fails(cluster, "rm /mnt/it*/note")
    cluster.ssh("mount --internal-only --options-mode ignore -o remount,rw /mnt/it*")
    assert "Permission denied" in fails(cluster, "rm /mnt/it*/note")

    shared_files.offer(cluster, files / "src")
    cluster.reaches("Stalled", "MountRefused")
    eventually(lambda: cluster.ssh("grep -c fuse.sshfs /proc/mounts") == "1", PATIENCE, every=1)
    cluster.boatyard("unmount", ODD)


def test_cp_copies_a_directory_there_and_back(cluster, files):
    cluster.rig.boatyard("cp", files / "reference", "/home/new/", "-p", cluster.name)
    cluster.rig.boatyard("cp", "control-plane:/home/new/reference", files / "back", "-p", cluster.name)
    assert (files / "back/note").read_text() == "reference"


def test_a_pod_keeps_its_mount_through_sleep(cluster, files):
    pods = cluster.pods()
    cluster.change(power="Stopped").ready("Stopped")
    (files / "src/overnight").write_text("written meanwhile")
    cluster.change(power="Running").ready()
    assert cluster.ssh("cat /src/overnight") == "written meanwhile"
    works_both_ways(cluster, files, "woken")
    assert cluster.pods() == pods


@pytest.mark.parametrize("program", ["controller", "gateway"])
def test_a_pod_keeps_its_mount_when_a_process_of_the_host_is_killed(cluster, files, program):
    os.kill(cluster.rig.pid(program), signal.SIGKILL)
    works_both_ways(cluster, files, program)


def test_a_pod_has_its_mount_after_a_reboot(cluster, files):
    cluster.boatyard("restart")
    works_both_ways(cluster, files, "rebooted")


def test_a_new_worker_has_the_mount(cluster, files):
    (files / "src/note").write_text("everywhere")
    cluster.change(nodePools=[{"name": "workers", "cpus": 1, "memory": "1Gi"}]).ready(nodes="2/2")
    said = cluster.rig.boatyard(
        "ssh", "-p", cluster.name, "--node", f"{cluster.name}-1", "--", "cat /src/note"
    )
    assert said.stdout == "everywhere"
