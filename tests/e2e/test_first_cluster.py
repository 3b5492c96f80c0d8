"""The main job, from kubectl apply to nothing left, on each kind of Host."""

import http.client
import os
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from boatyard.kube import kinds
from tests.e2e import workloads
from tests.e2e.real import RealCluster, real_rig
from tests.e2e.registry import free_port, is_listening, registry
from tests.e2e.sites import SITES
from tests.rig import eventually

pytestmark = [pytest.mark.vm, pytest.mark.timeout(900)]
EXAMPLE = Path(__file__).parents[2] / "manifests/examples/cluster.yaml"
HOST = "10.0.2.2"
"""The host's loopback, as a guest sees it."""


@pytest.fixture(scope="module", params=SITES)
def open_site(request):
    return request.param


@pytest.fixture(scope="module")
def rig(open_site, tmp_path_factory):
    """A new one for each site."""
    with real_rig(tmp_path_factory.mktemp("real")) as rig:
        yield rig


@pytest.fixture(scope="module")
def registry_port(rig):
    with registry(rig.directory) as port:
        yield port


@pytest.fixture(scope="module")
def site(open_site, rig, registry_port):
    with open_site(rig) as site:
        site.lend(registry_port)
        site.register(rig, "local", allowedPorts=[registry_port])
        yield site


@pytest.fixture(scope="module")
def cluster(rig, site, registry_port):
    rig.kubectl("apply", "-f", EXAMPLE)
    cluster = RealCluster(rig).ready().load_busybox()
    pulled = {"image": f"localhost:{registry_port}/pulled:1"}
    cluster.deploy(workloads.server("web", volume=True), workloads.server("pulled", container=pulled))
    return cluster


def test_a_pod_is_reached_by_its_service_name(cluster):
    cluster.serves("web", "web")


def test_an_image_is_pulled_from_a_registry(cluster):
    cluster.serves("web", "pulled")


def test_a_volume_outlives_its_non_root_pod(cluster):
    cluster.prints("web", "echo kept >/data/note; cat /data/note", "kept")
    cluster.kubectl("delete", "pod", "-l", "app=web")
    cluster.prints("web", "cat /data/note", "kept")


def test_logs_and_port_forward_work(rig, cluster):
    # The kubelet lets exec into a new pod before it calls it running, which these two need.
    cluster.kubectl("wait", "pod", "-l", "app=web", "--for=condition=Ready", "--timeout=100s")
    eventually(lambda: "serving" in cluster.kubectl("logs", "deploy/web").stdout, every=1)
    port = free_port()
    command = [
        rig.kubectl_program,
        f"--kubeconfig={cluster.kubeconfig_file}",
        "port-forward",
        "svc/web",
        f"{port}:80",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as forward:
        try:
            eventually(lambda: is_listening(port), 60)
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            connection.request("GET", "/")
            assert connection.getresponse().read() == b"web\n"
        finally:
            forward.terminate()


def test_an_open_exec_survives_a_controller_restart(rig, cluster):
    command = [
        rig.kubectl_program,
        f"--kubeconfig={cluster.kubeconfig_file}",
        "exec",
        "-i",
        "deploy/web",
        "--",
        "cat",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as session:
        session.stdin.write(b"before\n")
        assert session.stdout.readline() == b"before\n"
        status = cluster.status
        os.kill(rig.pid("controller"), signal.SIGKILL)
        eventually(lambda: rig.log().count("The controller is running") == 2, 60)
        time.sleep(5)
        session.stdin.write(b"after\n")
        assert session.stdout.readline() == b"after\n"
    assert cluster.status == status


def test_a_pod_reaches_only_the_allowed_ports_of_the_hosts_loopback(rig, site, cluster, registry_port):
    def reaches(port):
        return cluster.sh("web", f"timeout 5 wget -qO- http://{HOST}:{port}/v2/", check=False) == "{}"

    other = rig.directory / "other"
    other.mkdir()
    with registry(other) as forbidden:
        site.lend(forbidden)
        assert reaches(registry_port)
        assert not reaches(forbidden)


def test_stop_leaves_no_process_and_start_leaves_pods_untouched(site, cluster):
    pods = cluster.pods()
    cluster.boatyard("stop")
    assert not site.running()
    time.sleep(5)
    cluster.boatyard("start")
    cluster.serves("web", "web")
    before, guest, after = time.time(), int(cluster.sh("web", "date +%s")), time.time()
    assert before - 3 <= guest <= after + 3
    assert cluster.pods() == pods or not site.saves


def test_down_saves_the_cluster_and_up_brings_it_back(rig, site, cluster):
    pods = cluster.pods()
    rig.boatyard("down")
    assert not site.running()
    rig.up()
    cluster.ready().serves("web", "web")
    assert cluster.pods() == pods or not site.saves


def test_a_volumes_data_goes_with_its_claim(cluster):
    listing = "ls /var/lib/boatyard/volumes"
    assert cluster.ssh(listing)
    cluster.kubectl("delete", "deploy/web", "pvc/web")
    eventually(lambda: not cluster.get("pv")["items"], 120, every=1)
    assert not cluster.ssh(listing)


def test_deleting_leaves_no_process_disk_port_or_secret(rig, site, cluster):
    port = urlsplit(cluster.status["endpoint"]).port
    assert site.running()
    assert site.leftovers()
    rig.kubectl("delete", "-f", EXAMPLE)
    assert not site.running()
    assert rig.machines() == []
    assert site.leftovers() == []
    assert not is_listening(port)
    assert {secret["metadata"]["name"] for secret in rig.list(kinds.SECRET)} - {"local"} == {"installation"}
