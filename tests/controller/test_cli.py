"""The commands, against standalone mode and the sim driver."""

import base64
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from boatyard import paths
from boatyard.cli import management, patches
from boatyard.cli.options import Location
from boatyard.kube.kinds import CLUSTER, HOST, SECRET
from boatyard_drivers.protocol import Stage
from boatyard_drivers.sim import faults
from tests.command_line import invoke
from tests.rig import eventually

pytestmark = pytest.mark.own_api


@pytest.fixture(scope="module", autouse=True)
def own_home(tmp_path_factory):
    """`start` brings it up."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOATYARD_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("KUBECONFIG", str(tmp_path_factory.mktemp("kube") / "config"))
        try:
            succeed("start --driver sim --timeout 60s")
            yield
        finally:
            succeed("down --keep-running")


def succeed(line):
    result = invoke(*shlex.split(line))
    assert result.code == 0, result.err
    return result


def fail(line):
    result = invoke(*shlex.split(line))
    assert result.code == 1, result
    return result.err


def data(line):
    return json.loads(succeed(f"{line} -o json").out)


def apply(name, spec=None, **annotations):
    """As a GitOps tool would."""

    async def write(api):
        api.client.manager = "git"
        notes = {f"boatyard.dev/{key}": value for key, value in annotations.items()}
        metadata = {"name": name, "namespace": "default", "annotations": notes}
        body = {
            "apiVersion": CLUSTER.api_version,
            "kind": "Cluster",
            "metadata": metadata,
            "spec": spec or {},
        }
        await api.client.apply(body, force=False)

    management.run(Location(), write)


def status(name):
    return " ".join(succeed(f"status {name}").out.split())


def users_config():
    return yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())


def contexts():
    return {entry["name"] for entry in users_config()["contexts"]}


def test_start_lets_a_lone_users_cluster_reach_a_proxy_on_localhost(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "localhost:3128")
    said = succeed("start proxied").err
    assert "can now reach localhost:3128" in said
    assert "PullsBlocked" not in str(data("status proxied"))
    succeed("delete proxied")


def test_status_and_list_say_that_the_machines_are_pretend():
    assert "sim (pretend machines" in succeed("status").out
    assert {"dev", "Running", "sim"} <= {*succeed("list -p dev").out.split()}
    assert "pretend" in fail("ssh true")
    assert "uses the sim driver" in fail("start --driver qemu")


def test_kubectl_gets_the_clusters_kubeconfig_and_its_arguments():
    command = [sys.executable, "-m", "boatyard", "kubectl", "config", "view", "-o", "json"]
    seen = json.loads(subprocess.check_output(command))
    endpoint = data("status")["status"]["endpoint"]
    assert seen["clusters"][0]["cluster"]["server"] == endpoint
    assert data("kubeconfig")["clusters"][0]["cluster"]["server"] == endpoint


def test_flags_stick_and_git_can_take_over_what_was_not_given():
    succeed("start sticky --memory 4g --extra-config apiserver.v=4 --extra-config etcd.x=a,b")
    spec = data("start sticky --disk-size 30g --extra-config etcd.x-")["spec"]
    assert spec["controlPlane"] == {"cpus": 2, "memory": "4Gi", "disk": "30Gi"}
    assert spec["extraArgs"] == {"apiServer": {"v": "4"}, "etcd": {}}
    assert users_config()["current-context"] == "sticky"
    apply("sticky", {"controlPlane": {"cpus": 3}})
    assert "Warning" not in succeed("start sticky --cpus 3 --no-wait").err
    assert '"git" owned spec.controlPlane.cpus' in succeed("start sticky --cpus 4 --no-wait").err


def test_start_publishes_ports_and_mounts_and_takes_back_a_refused_mount(tmp_path):
    roots = {"spec": {"mountRoots": [{"path": str(tmp_path), "namespaces": ["default"]}]}}
    management.run(Location(), lambda api: api.client.patch(HOST, "local", None, roots))
    assert (
        "port 30080 is at 127.0.0.1:" in succeed(f"start app --ports 30080 --mount-string {tmp_path}:/a").err
    )
    refused = fail(f"start app --ports 81 --mount-string {tmp_path.parent}:/a --mount-string {tmp_path}:/b")
    assert f"Cannot mount {tmp_path.parent} at /a" in refused
    assert "the node needs this directory" in fail(f"start app --mount-string {tmp_path}:/etc")
    spec = data("start app")["spec"]
    assert [each["port"] for each in spec["ports"]] == [81]
    assert spec["mounts"] == [{"hostPath": str(tmp_path), "guestPath": "/a"}]
    assert "ports" not in data("start app --ports ''")["spec"]
    succeed("delete app")


def test_a_refusal_or_a_stall_is_told_in_plain_words():
    assert fail("start small --memory 1g").startswith(
        'Error: Cluster "small" is refused: spec.controlPlane.memory: a control plane needs between 1700Mi'
    )
    assert 'no cluster "small"' in fail("status small")
    assert "not utf-8 text" in fail("start odd --extra-config etcd.x=\udce9")
    assert "1.34.3" in fail("start old --kubernetes-version 1.10").partition("is stalled.")[2]
    assert "is deleted" in succeed("delete old").out


def test_each_power_command_returns_once_it_is_so():
    succeed("start power")
    for command, power in [
        ("pause", "Paused"),
        ("unpause", "Running"),
        ("stop", "Stopped"),
        ("pause", "Stopped"),
        ("stop --after 1h", "Stopped"),
        ("stop --cancel-scheduled", "Stopped"),
        ("restart", "Running"),
    ]:
        succeed(f"{command} power")
        assert [machine["power"] for machine in data("machines -p power")] == [power], command
        if power != "Running":
            assert f"is {power.lower()}, not running" in fail("ssh -p power")


def test_a_scheduled_event_shows_until_it_is_cancelled_or_undone():
    succeed("start later")
    succeed("stop later --schedule 2d")
    eventually(lambda: "Next: Stopped in" in status("later"))
    succeed("stop later --cancel-scheduled")
    eventually(lambda: "Next" not in status("later"))
    succeed("stop later --after 1h30m")
    eventually(lambda: "Next: Stopped in 1h" in status("later"))
    succeed("start later")
    assert "Next" not in status("later")
    succeed("pause later --after 1s")
    eventually(lambda: "Phase: Paused" in status("later"))
    succeed("pause later --cancel-scheduled")
    assert data("status later")["status"]["power"] == "Paused"
    assert "is running" in succeed("unpause later").out
    apply("later", {"power": "Running"}, stopafter="1h")
    eventually(lambda: "Did you mean boatyard.dev/stop-after?" in status("later"))


def test_node_delete_removes_exactly_the_worker_named():
    succeed("start pool --nodes 3")
    assert "4/4" in succeed("node add -p pool").out
    plane, first, *others = (node["name"] for node in data("node list -p pool"))
    succeed(f"node delete {first} -p pool")
    assert [node["name"] for node in data("node list -p pool")] == [plane, *others]
    assert data("status pool")["spec"]["nodePools"][0]["replicas"] == 2
    assert "cannot be removed" in fail(f"node delete {plane} -p pool")
    assert others[0] in fail(f"node delete {first} -p pool")


def test_delete_all_spares_other_namespaces_and_their_contexts():
    succeed("start -n team")
    succeed("start web -n team")
    assert {"dev", "dev.team", "web.team"} <= contexts()
    ours = {machine["id"] for machine in data("machines -n team")}
    succeed("delete --all -n team")
    assert {"dev", "dev.team", "web.team"} & contexts() == {"dev"}
    assert data("list -n team") == []
    assert len(ours) == 2
    assert not ours & {machine["id"] for machine in data("machines")}
    assert 'no cluster "dev"' in fail("delete -n team")


def test_delete_all_removes_the_context_of_a_cluster_that_went_another_way():
    for namespace in ("lapsed", "lapsed-2"):
        succeed(f"start -n {namespace}")
        management.run(Location(), lambda api, where: api.client.delete(CLUSTER, "dev", where), namespace)
    eventually(lambda: not data("list -n lapsed") and not data("list -n lapsed-2"))
    assert "was gone already" in succeed("delete --all -n lapsed").out
    assert {"dev", "dev.lapsed", "dev.lapsed-2"} & contexts() == {"dev", "dev.lapsed-2"}


def test_stop_all_goes_past_a_failure_and_stays_in_its_namespace():
    for name in ("a", "b"):
        succeed(f"start {name} -n evening")
    suspend = patches.annotate({"suspend": "true"})
    management.run(Location(), lambda api: api.client.patch(CLUSTER, "a", "evening", suspend))
    assert '"a" is suspended' in fail("stop --all -n evening")
    assert data("status b -n evening")["status"]["power"] == "Stopped"
    assert data("status")["spec"]["power"] == "Running"


def test_a_protected_or_suspended_cluster_is_an_error_and_not_a_wait():
    succeed("start kept")
    apply("kept", protect="true", suspend="true")
    assert fail("delete kept").startswith('Error: "kept" is not deleted. This Cluster is protected.')
    assert "kept" in contexts()
    assert "is suspended" in fail("stop kept")


def test_the_management_apis_own_kubeconfig_is_left_alone(monkeypatch):
    before = paths.kubeconfig().read_text()
    monkeypatch.setenv("KUBECONFIG", str(paths.kubeconfig()))
    assert "gets no context" in succeed("start --context boatyard").out
    assert paths.kubeconfig().read_text() == before


def test_kubeconfig_may_list_a_device_and_use_a_tilde(monkeypatch, tmp_path):
    """A pipe stands in for /dev/null."""
    os.mkfifo(tmp_path / "null")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", "~/null")
    assert "gets no context" in succeed("update-context").out
    monkeypatch.setenv("KUBECONFIG", "~/null::~/config")
    assert 'uses the context "dev"' in succeed("update-context").out
    assert (tmp_path / "null").is_fifo()
    assert (tmp_path / "config").is_file()


def test_prune_asks_first_and_spares_what_is_claimed_or_foreign(monkeypatch):
    secret = management.run(Location(), lambda api: api.client.get(SECRET, "installation", "boatyard-system"))
    installation = base64.b64decode(secret["data"]["id"]).decode()
    for name, owner in (("orphan", installation), ("foreign", "another")):
        faults.plant(paths.machines("local"), name, installation=owner, stage=Stage.IN_SERVICE)

    def unclaimed():
        return {each["id"]: each["state"] for each in data("machines") if each["state"] != "claimed"}

    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    assert "Nothing was changed" in fail("machines prune")
    assert "belongs to" in fail(f"machines prune orphan {data('machines -p dev')[0]['id']} --yes")
    assert unclaimed() == {"orphan": "unclaimed", "foreign": "other-installation"}
    succeed("machines prune")
    assert unclaimed() == {"foreign": "other-installation"}
    succeed("machines prune foreign --yes")
    assert unclaimed() == {}
