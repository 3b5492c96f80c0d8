import copy
import json
import os
import shutil
import signal
import socket
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from boatyard.kube import kinds
from boatyard_drivers.sim import faults
from tests.controller import sim
from tests.controller.deployed import Replica, deployment, holder
from tests.rig import Handle, eventually

pytestmark = pytest.mark.own_api
RUNNING, WAITING = "The controller is running", "Waiting for the Lease"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with deployment(tmp_path_factory.mktemp("replicas"), lease_duration="2s", log_format="json") as rig:
        yield rig


@pytest.fixture
def replicas(rig):
    """The leader and the one that waits."""
    with ExitStack() as stack:
        both = {name: stack.enter_context(Replica(rig, name)) for name in ("one", "two")}
        eventually(lambda: any(RUNNING in each.log() for each in both.values()), 60)
        leader = both.pop(holder(rig))
        yield leader, both.popitem()[1].says(WAITING)
    rig.delete(kinds.LEASE, "controller", "boatyard-system")


@contextmanager
def connection_kept(cluster):
    """Through the gateway, to a pretend machine, which echoes."""
    endpoint = urlsplit(cluster.status["endpoint"])
    with socket.create_connection((endpoint.hostname, endpoint.port), timeout=20) as stream:
        stream.sendall(b"SSH-")
        assert stream.recv(4, socket.MSG_WAITALL) == b"SSH-"
        yield
        stream.sendall(b"on")
        assert stream.recv(2, socket.MSG_WAITALL) == b"on"


def test_killing_the_leader_doubles_and_loses_nothing(rig, replicas):
    leader, standby = replicas
    assert [standby.ask(probe)[0] for probe in ("/healthz", "/readyz")] == [200, 200]
    assert (leader.metric("boatyard_leader"), standby.metric("boatyard_leader")) == (1, 0)
    assert standby.metric("boatyard_clusters", phase="Running") is None

    old = Handle(rig, "default", "old").apply().ready()
    before = old.machine_ids(), old.status["endpoint"], old.kubeconfig()
    rig.patch(kinds.HOST, "local", None, {"spec": {"options": {"createDelay": "400ms"}}})
    spec = {"nodePools": [{"name": "workers", "replicas": 2}]}
    new = [Handle(rig, "default", f"new-{number}").apply(spec) for number in range(3)]
    with connection_kept(old):
        eventually(lambda: len(sim.machines(rig)) > 1, every=0.01)
        leader.process.kill()
        for cluster in new:
            cluster.ready(nodes="3/3")
    assert (old.ready().machine_ids(), old.status["endpoint"], old.kubeconfig()) == before
    claimed = [machine for cluster in (old, *new) for machine in cluster.machine_ids()]
    history = {(entry.action, entry.machine.id) for entry in faults.history(sim.directory(rig))}
    assert history == {("create", machine) for machine in claimed}
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in standby.log().splitlines())


def test_a_controller_outlives_an_api_outage_and_gives_the_lease_up_when_told_to_end(rig):
    with rig.controller() as controller:
        cluster = Handle(rig, "default", "steady").apply().ready()
        assert not [
            each for each in psutil.Process(controller.pid).net_connections() if each.status == "LISTEN"
        ]
        server = rig.pid("kube-apiserver")
        with connection_kept(cluster):
            os.kill(server, signal.SIGSTOP)
            try:
                eventually(lambda: "Starting afresh" in rig.log())
            finally:
                os.kill(server, signal.SIGKILL)
            eventually(lambda: rig.log().count(RUNNING) > 1, 90)
        eventually(lambda: rig.call(rig.client.answers()))  # This test's own connections are stale.
        Handle(rig, "default", "after").apply().ready()

        assert holder(rig)
        controller.terminate()
        assert controller.wait() == 0
        assert holder(rig) is None
    assert "Traceback" not in rig.log(), rig.log()


def test_a_controller_moves_to_an_empty_home_and_another_address_with_only_the_machines(rig, tmp_path):
    cluster = Handle(rig, "default", "moved")
    with rig.controller() as controller:
        machines, port = cluster.apply().ready().machine_ids(), urlsplit(cluster.status["endpoint"]).port
        controller.terminate()
        controller.wait()
    shutil.copytree(rig.home / "machines", tmp_path / "machines")
    moved = copy.copy(rig)
    moved.environment = rig.environment | {"BOATYARD_HOME": str(tmp_path)}
    try:
        with Replica(moved, "", gateway_address="127.0.0.2"):
            eventually(lambda: f"https://127.0.0.2:{port}" in cluster.kubeconfig(), 60)
            with connection_kept(cluster.ready(endpoint=f"https://127.0.0.2:{port}")):
                assert cluster.machine_ids() == machines
    finally:
        moved.boatyard("down")  # Its gateway.
