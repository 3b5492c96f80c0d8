"""manifests/deploy in a real cluster, with an image made from this checkout. The fleet in it is simulated."""

import json
import re
from collections import Counter
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from boatyard import paths
from boatyard.kube import kinds
from boatyard.kube.connection import connect
from hack.container import image
from tests.contract.libvirtd import libvirtd
from tests.e2e.real import PATIENCE, RealCluster
from tests.rig import Handle, Rig, condition, eventually, holds

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1200)]
SYSTEM = "boatyard-system"
HOST_LOOPBACK = "10.0.2.2"
HISTORY = """
import json
from boatyard import paths
from boatyard_drivers.sim import faults
print(json.dumps([[each.action, each.machine.id] for each in faults.history(paths.machines("sim"))]))
"""


class Management(Rig):
    """The API of a real cluster, driven as standalone mode's is."""

    def __init__(self, cluster):
        super().__init__(cluster.rig.directory / "management")
        self.cluster = cluster
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "kubeconfig").write_text(cluster.kubeconfig())
        self.client = self.call(connect(self.home / "kubeconfig", manager="test"))
        self.node = self.list(kinds.NODE)[0]
        self.address = self.node["status"]["addresses"][0]["address"]

    def close(self):
        self.call(self.client.close())
        self._runner.close()

    def system(self, *arguments, **options):
        return self.kubectl("-n", SYSTEM, *arguments, **options).stdout

    def pods(self, component):
        pods = self.list(kinds.POD, SYSTEM, labels=f"app.kubernetes.io/component={component}")
        return {pod["metadata"]["name"]: pod for pod in pods}

    def leader(self):
        lease = self.get(kinds.LEASE, "controller", SYSTEM)
        return lease and lease["spec"].get("holderIdentity")

    def fleet(self, name):
        return Handle(self, "default", name, PATIENCE / 2)


def install(management):
    """The steps of docs/management-cluster.md."""
    management.kubectl("label", "node", management.node["metadata"]["name"], "boatyard.dev/gateway=true")
    management.kubectl("apply", "-k", paths.shipped("manifests") / "deploy")
    address = f"--from-literal=BOATYARD_GATEWAY_ADDRESS={management.address}"
    management.system("create", "configmap", "boatyard", address)


def is_ready(pod):
    return condition(pod, "Ready").get("status") == "True"


@pytest.fixture(scope="module")
def management(rig):
    archive = image.build(rig.directory / "boatyard.tar")
    cluster = RealCluster(rig).apply({"controlPlane": {"memory": "3Gi"}}).ready()
    cluster.boatyard("image", "load", archive)
    archive.unlink()
    with closing(Management(cluster)) as management:
        install(management)
        yield management


def test_the_pods_become_ready_and_are_not_root(management):
    eventually(lambda: sum(map(is_ready, management.pods("controller").values())) == 2, PATIENCE, every=2)
    leader = eventually(management.leader, 60, every=1)
    status = management.system("exec", leader, "--", "cat", "/proc/1/status")
    assert re.search(r"^Uid:(\s+65532){4}$", status, re.MULTILINE)
    assert re.search(r"^CapEff:\s+0+$", status, re.MULTILINE)


def test_a_cluster_is_reconciled_and_reached_through_the_gateways_pod(management):
    management.apply(kinds.HOST, "sim", spec={"driver": "sim"})
    old = management.fleet("old").apply().ready()
    assert f"https://{management.address}:" in old.kubeconfig()
    port = urlsplit(old.status["endpoint"]).port
    # A pretend machine echoes.
    ask = f"exec 3<>/dev/tcp/{management.address}/{port}; printf SSH- >&3; timeout 60 head -c4 <&3"
    assert management.cluster.ssh(f"bash -c '{ask}'") == "SSH-"


def test_the_cli_is_a_client_of_it(management):
    remote = f"--kubeconfig={management.home / 'kubeconfig'}"
    assert "is stopped" in management.boatyard("stop", "old", remote).stdout
    management.fleet("old").change(power="Running").ready()


def test_killing_the_leader_doubles_and_loses_nothing(management):
    old, leader = management.fleet("old"), management.leader()
    before = old.machine_ids(), old.status["endpoint"], old.kubeconfig()
    [standby] = management.pods("controller").keys() - {leader}
    management.apply(kinds.HOST, "sim", spec={"driver": "sim", "options": {"createDelay": "10s"}})
    container = management.pods("controller")[leader]["status"]["containerStatuses"][0]["containerID"]
    spec = {"nodePools": [{"name": "workers", "replicas": 2}]}
    new = [management.fleet(f"new-{number}").apply(spec) for number in range(3)]
    eventually(new[0].claims, 120, every=0.2)

    # SIGKILL leaves the Lease held. Without its pod, the leader cannot come back and take it again.
    management.cluster.ssh(f"ctr -n k8s.io task kill -s KILL {container.removeprefix('containerd://')}")
    management.delete(kinds.POD, leader, SYSTEM)
    assert not all(holds(cluster.body, "Ready") for cluster in new), "it was killed too late"
    assert management.leader() == leader
    for cluster in new:
        cluster.ready(nodes="3/3")

    assert management.leader() != leader
    assert (old.ready().machine_ids(), old.status["endpoint"], old.kubeconfig()) == before
    history = json.loads(management.system("exec", standby, "--", "python", "-c", HISTORY))
    lives = Counter(tuple(entry) for entry in history if entry[0] in ("create", "destroy"))
    assert lives == Counter(("create", machine) for each in (old, *new) for machine in each.machine_ids())


def test_a_remote_libvirt_host_is_reached_and_its_cluster_asks_for_a_node_image(rig, management):
    with libvirtd() as server:
        options, credentials = server.host_spec(remote=True)
        rig.patch(kinds.HOST, "local", None, {"spec": {"allowedPorts": [server.ssh_port]}})
        labels = {"boatyard.dev/secret": "credentials"}
        management.apply(kinds.SECRET, "rack", SYSTEM, metadata={"labels": labels}, stringData=credentials)
        spec = {
            "driver": "libvirt",
            "options": {"uri": options["uri"].replace("127.0.0.1", HOST_LOOPBACK)},
            "secretRef": {"name": "rack"},
        }
        management.apply(kinds.HOST, "rack", metadata={"labels": {"real": "yes"}}, spec=spec)
        cluster = management.fleet("real").apply({"hostSelector": {"real": "yes"}})
        assert "boatyard node-image import" in cluster.reaches("Stalled", "MissingTools")
        assert holds(management.get(kinds.HOST, "rack"), "Ready")
        cluster.delete()
        management.delete(kinds.HOST, "rack")


def test_nothing_was_forbidden_and_nothing_else_crashed(management):
    management.fleet("old").delete()
    for name, pod in (management.pods("controller") | management.pods("gateway")).items():
        log = management.system("logs", name)
        assert not re.search("forbidden|Traceback", log, re.IGNORECASE), log
        assert pod["status"]["containerStatuses"][0]["restartCount"] == 0, name
