"""Faults staged in one real cluster, each named by `logs --problems`. The full disk lingers, so is last."""

import json
import re
import subprocess
import sys

import pytest

from boatyard.kube import kinds
from tests.e2e import workloads
from tests.e2e.real import RealCluster
from tests.leaked_keys import assert_holds_no_key
from tests.rig import condition, eventually

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def cluster(rig):
    return RealCluster(rig).apply().ready().load_busybox()


def problems(cluster, check):
    found = json.loads(cluster.boatyard("logs", "--problems", "-o", "json").stdout)
    return " ".join(" ".join(each.values()) for each in found if each["check"] == check)


def warning(cluster, kind, reason):
    """The message of a condition, which must come with an Event."""
    body = eventually(lambda: condition(body := cluster.body, kind).get("reason") == reason and body, 120, 1)
    assert cluster.await_event(reason)[0]["type"] == "Warning"
    return condition(body, kind)["message"]


def test_a_healthy_cluster_has_logs_and_no_problems(cluster):
    assert cluster.boatyard("logs", "--problems").stdout == "No problem was found.\n"
    logs = json.loads(cluster.boatyard("logs", "--lines", "5", "-o", "json").stdout)
    assert all(len(logs[name]) == 5 for name in ("kubelet", "kube-apiserver", "kube-scheduler"))
    assert " kubelet[" in logs["kubelet"][0]
    assert any("Running" in line for line in logs["events"])
    assert logs["controller"]


def test_following_shows_new_lines_and_leaves_nothing_running_in_the_guest(cluster):
    command = [sys.executable, "-m", "boatyard", "logs", "-f", "--source", "journal,kube-apiserver"]
    with subprocess.Popen(command, env=cluster.rig.environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("kube-apiserver | ") for line in process.stdout)
            cluster.ssh("echo a fresh line | systemd-cat")
            assert any(line.startswith("journal | ") and "a fresh line" in line for line in process.stdout)
        finally:
            process.terminate()
    eventually(lambda: not cluster.ssh("busybox pidof journalctl tail || true"), every=1)


def test_a_bundle_holds_none_of_the_keys_that_the_guest_has_logged(rig, cluster):
    files = "/etc/kubernetes/pki/*.key /etc/kubernetes/*.conf /etc/boatyard/wg0.conf"
    keys = cluster.ssh(f"cat {files} | tee >(systemd-cat)")
    cluster.boatyard("logs", "--file", rig.directory / "bundle.txt")
    bundle = (rig.directory / "bundle.txt").read_text()
    assert "BEGIN PRIVATE KEY" in bundle or "BEGIN EC PRIVATE KEY" in bundle
    assert "==> control-plane: kube-apiserver <==" in bundle
    assert_holds_no_key(bundle, rig.list(kinds.SECRET), keys)


def test_a_container_at_its_own_limit_is_told_from_a_node_that_ran_out(cluster):
    limit = {"resources": {"limits": {"memory": "24Mi"}}}
    cluster.deploy(workloads.server("greedy", "a=x; while true; do a=$a$a; done", container=limit))
    assert "default/greedy-" in warning(cluster, "OutOfMemory", "ContainerOverLimit")
    cluster.kubectl("delete", "deployment", "greedy")
    assert "resources.limits.memory" in problems(cluster, "memory")
    assert "ran out" not in problems(cluster, "memory")

    # Filling the memory would thrash an emulated guest for minutes, so the kernel is told that it is full.
    cluster.ssh(
        "sh -c 'echo 1000 >/proc/self/oom_score_adj; a=$(head -c 20M /dev/zero | tr -c x x); "
        "echo f >/proc/sysrq-trigger; sleep 20' || true"
    )
    assert "control-plane" in warning(cluster, "OutOfMemory", "NodeOutOfMemory")
    assert "It ran out of memory" in problems(cluster, "memory")


def test_a_bad_apiserver_flag_is_named(cluster):
    cluster.change(extraArgs={"apiServer": {"no-such-flag": "1"}})
    cluster.reaches("Stalled", "SettingsRefused")
    assert re.search("kube-apiserver .* unknown flag: --no-such-flag", problems(cluster, "cluster"))
    cluster.change(extraArgs=None).ready()


def test_a_full_guest_disk_is_named(cluster):
    cluster.ssh("fallocate --length $(($(df --output=avail -B1 / | tail -n 1) - 2**26)) /ballast")
    assert "Its disk is full" in problems(cluster, "disk")
    assert "control-plane" in warning(cluster, "DiskFull", "DiskPressure")
    # Past root's reserve too, so that nothing at all can be written.
    cluster.ssh("fallocate --length 1T /more-ballast || true")
    assert "100% of" in problems(cluster, "disk")
    cluster.ssh("rm /ballast /more-ballast")
