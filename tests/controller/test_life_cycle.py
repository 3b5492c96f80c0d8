import os
import signal
import socket
import time
from urllib.parse import urlsplit

import pytest
import yaml

from boatyard.kube import kinds
from boatyard_drivers.protocol import Power, Stage
from boatyard_drivers.sim import faults
from tests.controller import sim
from tests.rig import Handle, condition, eventually, holds


def test_an_empty_spec_gives_a_ready_cluster_and_its_kubeconfig(rig, cluster):
    body = cluster.apply().ready().body
    status = body["status"]
    assert (status["phase"], status["driver"], status["nodes"]) == ("Running", "sim", "1/1")
    assert holds(body, "Available")
    assert not condition(body, "Reconciling")
    assert not condition(body, "Stalled")
    (claim,) = cluster.claims()
    assert all(holds(claim, kind) for kind in ("Launched", "Registered", "Initialized", "Ready"))
    assert claim["status"]["providerID"] == f"boatyard://local/{status['machineID']}"
    assert sim.machine(rig, status["machineID"]).stage is Stage.IN_SERVICE

    secret = cluster.secret()
    assert secret["type"] == "cluster.x-k8s.io/secret"
    assert secret["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"] == "dev"
    server = yaml.safe_load(cluster.kubeconfig())["clusters"][0]["cluster"]
    assert (server["server"], server["tls-server-name"]) == (status["endpoint"], status["identity"])


def test_deleting_a_cluster_leaves_nothing(rig, cluster):
    status = cluster.apply({"nodePools": [{"name": "workers"}]}).ready().status
    machines = cluster.machine_ids()
    cluster.delete()
    assert [sim.machine(rig, each) for each in machines] == [None, None]
    assert not cluster.claims()
    assert not rig.list(kinds.SECRET, labels=f"boatyard.dev/identity={status['identity']}")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(status["endpoint"]).port))


def test_a_cluster_can_be_deleted_with_its_keys_gone(rig, cluster):
    status = cluster.apply({"nodePools": [{"name": "workers"}]}).ready().status
    rig.delete(kinds.SECRET, f"keys-{status['identity']}", "boatyard-system")
    rig.delete(kinds.SECRET, "dev-kubeconfig", cluster.namespace)
    assert "Restore" in cluster.reaches("Stalled", "KeysLost")
    cluster.delete()
    assert sim.machine(rig, status["machineID"]) is None


def test_deleting_the_namespace_destroys_its_machines(rig, cluster):
    machines = cluster.apply({"nodePools": [{"name": "workers"}]}).ready().machine_ids()
    rig.delete(kinds.NAMESPACE, cluster.namespace)
    eventually(lambda: cluster.body is None)
    assert [sim.machine(rig, each) for each in machines] == [None, None]


def test_clusters_of_one_name_in_two_namespaces_share_nothing(rig, cluster):
    twin = Handle(rig, "default").apply().ready()
    cluster.apply().ready()
    for field in ("identity", "machineID", "endpoint"):
        assert twin.status[field] != cluster.status[field]
    assert twin.secret()["data"]["ssh-privatekey"] != cluster.secret()["data"]["ssh-privatekey"]
    twin.delete()
    assert sim.machine(rig, cluster.status["machineID"]).power is Power.RUNNING


def test_the_longest_name_works(rig, namespace):
    Handle(rig, namespace, "a" * 63).apply({"nodePools": [{"name": "b" * 40}]}).ready(nodes="2/2")


def test_a_deleted_kubeconfig_is_written_again(rig, cluster):
    first = cluster.apply().ready().secret()
    rig.delete(kinds.SECRET, "dev-kubeconfig", cluster.namespace)
    assert eventually(cluster.secret)["metadata"]["uid"] != first["metadata"]["uid"]


def test_someone_elses_secret_is_not_overwritten(rig, cluster):
    rig.apply(kinds.SECRET, "dev-kubeconfig", cluster.namespace, data={"value": "bWluZQ=="})
    assert "dev-kubeconfig" in cluster.apply().reaches("Stalled", "SecretInTheWay")
    cluster.delete()
    assert cluster.secret()["data"] == {"value": "bWluZQ=="}


def test_a_version_that_no_source_has_stalls_until_it_is_corrected(cluster):
    assert "1.34.3" in cluster.apply({"kubernetesVersion": "1.99"}).reaches("Stalled", "UnknownVersion")
    assert not cluster.claims()
    cluster.change(kubernetesVersion="v1.34").ready(kubernetesVersion="1.34.3")


def test_a_create_whose_reply_was_lost_is_not_doubled(rig, cluster):
    faults.fail_next(sim.directory(rig), "create", after_effect=True)
    identity = cluster.apply().ready().status["identity"]
    assert len([each for each in sim.machines(rig) if each.cluster == identity]) == 1


@pytest.mark.parametrize("force", [False, True])
def test_the_control_planes_disk_outlives_its_claim(rig, cluster, force):
    (claim,) = cluster.apply().ready().claims()
    before = sim.machine(rig, claim["spec"]["machineID"])
    rig.delete(kinds.NODE_CLAIM, "dev-0", cluster.namespace, force=force)
    eventually(lambda: any(c["metadata"]["uid"] != claim["metadata"]["uid"] for c in cluster.claims()))
    eventually(lambda: holds(cluster.claims()[0], "Ready"))
    cluster.ready()
    assert sim.machine(rig, before.id) == before


def test_a_claim_made_by_hand_gets_no_machine_and_destroys_none(rig, cluster):
    victim = cluster.apply({"nodePools": [{"name": "workers"}]}).ready().claims()[1]["spec"]
    metadata = {"finalizers": ["boatyard.dev/machines"]}
    rig.apply(kinds.NODE_CLAIM, "forged", "default", metadata=metadata, spec=victim | {"power": "Stopped"})
    eventually(lambda: holds(rig.get(kinds.NODE_CLAIM, "forged", "default"), "Stalled"))
    rig.delete(kinds.NODE_CLAIM, "forged", "default")
    eventually(lambda: rig.get(kinds.NODE_CLAIM, "forged", "default") is None)
    assert sim.machine(rig, victim["machineID"]).power is Power.RUNNING


def test_a_restarted_controller_and_a_second_apply_write_nothing(rig, cluster):
    spec = {"nodePools": [{"name": "workers", "replicas": 2}]}
    cluster.apply(spec, stop_after="1h").ready()

    def versions():
        return [
            each["metadata"]["resourceVersion"]
            for each in (cluster.body, cluster.secret(), *cluster.claims())
        ]

    before = versions()
    os.kill(rig.pid("controller"), signal.SIGKILL)
    cluster.apply(spec, stop_after="1h")
    Handle(rig, cluster.namespace, "later").apply().ready()
    assert versions() == before


def test_deleting_the_namespace_of_a_protected_cluster_keeps_its_machines(rig, cluster):
    machines = cluster.apply({"nodePools": [{"name": "workers"}]}, protect="true").ready().machine_ids()
    rig.delete(kinds.NAMESPACE, cluster.namespace)
    cluster.reaches("Stalled", "Protected")
    assert all(sim.machine(rig, each).power is Power.RUNNING for each in machines)
    cluster.annotate(protect=None).delete()
    assert not any(sim.machine(rig, each) for each in machines)


def test_a_cluster_returns_after_its_host_reboots(rig, cluster):
    endpoint = cluster.apply({"nodePools": [{"name": "workers"}]}).ready().status["endpoint"]
    before, kubeconfig = [sim.machine(rig, each) for each in cluster.machine_ids()], cluster.kubeconfig()
    controller = rig.pid("controller")
    os.kill(controller, signal.SIGSTOP)
    for machine in before:
        faults.crash(sim.directory(rig), machine.id)
    os.kill(rig.pid("gateway"), signal.SIGKILL)
    os.kill(controller, signal.SIGKILL)
    eventually(lambda: all(sim.machine(rig, each.id).boot != each.boot for each in before), 40)
    cluster.ready(endpoint=endpoint, nodes="2/2")
    assert (cluster.machine_ids(), cluster.kubeconfig()) == ([each.id for each in before], kubeconfig)
    socket.create_connection(("127.0.0.1", urlsplit(endpoint).port)).close()


def test_a_save_that_keeps_failing_stalls_an_unharmed_cluster_which_can_be_deleted(rig, cluster):
    before = sim.machine(rig, cluster.apply().ready().status["machineID"])
    try:
        for operation in ("set_power", "mark"):
            faults.fail_next(sim.directory(rig), operation, times=50)
        assert "told to fail" in cluster.change(power="Stopped").reaches("Stalled", "CannotSleep")
        stalled = cluster.body
        time.sleep(0.6)  # For another try.
        assert (cluster.body, stalled["status"]["power"]) == (stalled, "Running")
        cluster.change(power="Running").ready()
        assert sim.machine(rig, before.id) == before
        cluster.change(power="Stopped").reaches("Stalled", "CannotSleep")
        cluster.delete()
    finally:
        faults.clear(sim.directory(rig))
    assert sim.machine(rig, before.id) is None


def test_a_cluster_whose_machine_cannot_be_made_says_why_at_once_and_can_be_deleted(rig, cluster):
    faults.fail_next(sim.directory(rig), "create", times=50, after_effect=True)
    try:
        assert "told to fail" in cluster.apply().reaches("Reconciling", "Retrying")
        (machine,) = cluster.machine_ids()
        cluster.delete()
    finally:
        faults.clear(sim.directory(rig))
    assert sim.machine(rig, machine) is None
