"""A team's manifests, reached from the host; and the add-ons."""

import http.client
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from boatyard.kube import kinds
from tests.e2e import registry, workloads
from tests.e2e.real import RealCluster
from tests.rig import eventually

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1500)]


def service(name, kind, **port):
    spec = {"type": kind, "selector": {"app": "web"}, "ports": [{"targetPort": 8080, **port}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def serves(url, text=b"web\n"):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        try:
            connection.request("GET", "/")
            return connection.getresponse().read() == text
        except OSError:
            return False


def url_of(cluster, name):
    return cluster.boatyard("service", name, "--url", "--timeout=5m").stdout.strip()


def deploy(cluster):
    objects = [
        *workloads.server("web"),
        service("one", "LoadBalancer", port=8080),
        service("two", "LoadBalancer", port=8080),
        service("near", "NodePort", port=80, nodePort=30080),
    ]
    text = "\n---\n".join(map(json.dumps, objects))
    cluster.rig.apply(kinds.CONFIG_MAP, "team", cluster.namespace, data={"app.yaml": text})
    return cluster.change(manifests=[{"configMap": "team"}]).ready()


@pytest.fixture(scope="module")
def cluster(rig):
    return deploy(RealCluster(rig).apply().ready().load_busybox())


def test_two_load_balancers_on_one_port_answer_at_the_addresses_in_their_status(cluster):
    def checked(name):
        url = url_of(cluster, name)
        (ingress,) = eventually(lambda: cluster.get("service", name)["status"]["loadBalancer"])["ingress"]
        assert url == f"http://{ingress['ip']}:8080"
        eventually(lambda: serves(url), 60, every=1)
        return url

    urls = [checked("one"), checked("two")]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(serves, urls * 12))


def test_node_ports_cluster_ips_and_the_nodes_own_ports_are_reached(cluster):
    assert serves(f"http://{cluster.boatyard('ip').stdout.strip()}:30080")
    cluster.change(ports=[{"port": 30080, "hostPort": 18080}]).ready()
    assert serves("http://127.0.0.1:18080")
    assert serves(url := url_of(cluster, "web"))
    rows = json.loads(cluster.boatyard("service", "list", "-o", "json").stdout)
    assert {("web", url), ("kubernetes", None)} <= {(row["name"], row["url"]) for row in rows}
    assert "service list" in cluster.boatyard("service", "nothing", check=False).stderr


def test_a_request_needs_no_controller_and_wakes_an_idle_cluster(cluster):
    url = url_of(cluster, "one")
    os.kill(cluster.rig.pid("controller"), signal.SIGKILL)
    assert serves(url)
    cluster.annotate(idle_stop_after="5s").ready("Stopped")
    assert url_of(cluster, "one") == url
    assert serves(url)
    cluster.annotate(idle_stop_after=None, wake="after the test").ready()


def test_a_deleted_object_comes_back_at_the_same_address(cluster):
    url = url_of(cluster, "two")
    cluster.kubectl("delete", "service", "two", "--wait=false")
    eventually(lambda: not serves(url), 60)
    eventually(lambda: serves(url), 120, every=1)


def test_an_image_pushed_from_the_host_runs_and_outlasts_the_registry(cluster):
    assert "127.0.0.1:5000" in cluster.boatyard("addons", "enable", "registry").stdout
    registry.push_busybox(urlsplit(url_of(cluster, "registry")).port)
    cluster.deploy(workloads.server("pushed", container={"image": "localhost:5000/pulled:1"}))
    url = url_of(cluster, "pushed")
    eventually(lambda: serves(url, b"pushed\n"), 60, every=1)

    assert "images are kept" in cluster.boatyard("addons", "disable", "registry").stdout
    assert "registry" not in cluster.kubectl("get", "-n", "kube-system", "deploy,ds,svc,cm").stdout
    assert cluster.ssh("ls /var/lib/boatyard/registry/docker/registry/v2/repositories") == "pulled"
    assert "boatyard.local/registry" not in cluster.ssh("ctr -n k8s.io images ls -q")


def test_an_add_on_whose_image_cannot_be_pulled_says_so_and_the_cluster_stays_ready(cluster):
    assert "cannot be pulled" in cluster.boatyard("addons", "enable", "metrics-server", check=False).stderr
    cluster.ready().boatyard("addons", "disable", "metrics-server", "storage")
    assert cluster.get("storageclasses")["items"] == []
    cluster.change(addons=None).ready()
    assert cluster.get("storageclass", "standard")
