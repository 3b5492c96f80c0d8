"""Shortages on the Cluster, and the commands that read a cluster's state."""

import base64
import json
import stat
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from boatyard.kube import kinds
from boatyard.policy.shortages import RECENT, Kill
from tests.command_line import invoke
from tests.controller import sim
from tests.leaked_keys import assert_holds_no_key
from tests.rig import condition, eventually, holds


@pytest.fixture
def boatyard(rig, cluster, tmp_path, monkeypatch):
    """Runs a command about a cluster that is ready."""
    monkeypatch.setenv("BOATYARD_HOME", str(rig.home))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    cluster.apply().ready()
    return lambda *line: invoke(*line, "-n", cluster.namespace)


def test_a_full_disk_shows_until_it_is_mended(rig, cluster, boatyard):
    assert "cluster:" not in boatyard("logs", "--problems").out
    with sim.inside(cluster) as contents:
        contents.nodes["control-plane"].pressures = frozenset({"DiskPressure"})
    assert "--disk-size" in cluster.reaches("DiskFull", "DiskPressure")
    assert holds(cluster.body, "Ready")
    assert eventually(lambda: rig.events(cluster.namespace, "DiskPressure"))[0]["type"] == "Warning"
    assert "disk is full" in boatyard("status").out
    assert "DiskFull: A node's disk is full" in boatyard("logs", "--problems").out
    with sim.inside(cluster) as contents:
        contents.nodes["control-plane"].pressures = frozenset()
    cluster.until(lambda body: not condition(body, "DiskFull"))


def test_a_crash_loop_is_told_once_and_forgotten_in_time(rig, cluster):
    def killed(at, *, pressed=False):
        with sim.inside(cluster) as contents:
            contents.kills = [Kill(at, "control-plane", "shop/web/main")]
            contents.nodes["control-plane"].pressures = frozenset({"DiskPressure"} if pressed else ())

    cluster.apply().ready()
    killed(datetime.now(UTC))
    assert "own memory limit: shop/web/main" in cluster.reaches("OutOfMemory", "ContainerOverLimit")
    first = condition(cluster.body, "OutOfMemory")
    killed(datetime.now(UTC), pressed=True)  # the disk shows that the second kill has been seen
    assert condition(cluster.until(lambda body: holds(body, "DiskFull")), "OutOfMemory") == first
    killed(datetime.now(UTC) - RECENT + timedelta(seconds=0.5))
    cluster.until(lambda body: not condition(body, "OutOfMemory"))
    assert len(rig.events(cluster.namespace, "ContainerOverLimit")) == 1


def test_the_logs_that_can_be_had_are_printed_and_the_rest_explained(boatyard):
    eventually(lambda: "Cluster dev Running: " in boatyard("logs", "-s", "events").out)
    code, out, err = boatyard("logs", "--lines", "1")
    assert [line for line in out.splitlines() if "==>" in line] == [
        f"==> {name} <==" for name in ("controller", "events", "console")
    ]
    assert code == 1
    assert "No log of kubelet, etcd, " in err
    assert "pretend" in err


def test_following_shows_a_new_event(rig, cluster):
    cluster.apply().ready()
    command = [
        sys.executable,
        "-m",
        "boatyard",
        "logs",
        "-f",
        "-s",
        "events,controller",
        "-n",
        cluster.namespace,
    ]
    with subprocess.Popen(command, env=rig.environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("events | ") for line in process.stdout)
            cluster.change(power="Stopped")
            assert any(
                line.startswith("events | ") and "Cluster dev Stopped" in line for line in process.stdout
            )
        finally:
            process.terminate()


def test_a_bundle_holds_none_of_the_real_keys_even_if_they_were_logged(rig, cluster, boatyard, tmp_path):
    cluster.change(extraArgs={"apiServer": {"oidc-client-secret": "hunter2"}}).ready()
    secrets = rig.list(kinds.SECRET, labels=f"boatyard.dev/identity={cluster.status['identity']}")
    with (rig.home / "logs/controller.log").open("a") as log:
        for value in (value for secret in secrets for value in secret["data"].values()):
            print("spilt:", value, base64.b64decode(value).decode(), file=log)
    assert boatyard("logs", "--file", str(tmp_path / "bundle.txt")).code == 0
    bundle = (tmp_path / "bundle.txt").read_text()
    for part in (
        "spilt:",
        "==> doctor <==",
        "==> NodeClaim dev-0 <==",
        "oidc-client-secret",
        cluster.status["machineID"],
    ):
        assert part in bundle
    assert len(secrets) == 2
    assert_holds_no_key(bundle, secrets)
    assert "hunter2" not in bundle
    assert stat.S_IMODE((tmp_path / "bundle.txt").stat().st_mode) == 0o600
    assert "cannot be written" in boatyard("logs", "--file", str(tmp_path)).err


def test_update_context_adds_a_context_and_mends_a_stale_one(cluster, boatyard, tmp_path):
    file, endpoint = tmp_path / "kubeconfig", cluster.status["endpoint"]
    assert f'uses the context "dev.{cluster.namespace}"' in boatyard("update-context").out
    file.write_text(file.read_text().replace(endpoint, "https://127.0.0.1:1"))
    boatyard("update-context")
    assert [each["cluster"]["server"] for each in yaml.safe_load(file.read_text())["clusters"]] == [endpoint]


def test_bash_completes_cluster_names(rig, cluster):
    cluster.apply()
    lines = [f"-n {cluster.namespace} stop d", f"logs -n {cluster.namespace} -p d", "config set mem"]
    script = (
        "source <(boatyard completion bash); for line; do COMP_WORDS=(boatyard $line); "
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _boatyard_completion boatyard; echo "${COMPREPLY[@]}"; done'
    )
    path = {"PATH": f"{sys.prefix}/bin:{rig.environment['PATH']}"}
    offered = subprocess.check_output(["bash", "-c", script, "bash", *lines], env=rig.environment | path)
    assert offered.split() == [b"dev", b"dev", b"memory"]


def test_version_names_the_default_kubernetes(cluster):
    assert (
        json.loads(invoke("version", "-o", "json").out)["defaultKubernetes"]
        == (cluster.apply().ready().status["kubernetesVersion"])
    )
