import gzip
import json
import random
from unittest import mock
from urllib.parse import quote

import pytest

from boatyard.kube import kinds
from tests import image_archives
from tests.e2e import proxy, workloads
from tests.e2e.real import ON_WORKER, RealCluster
from tests.e2e.registry import registry
from tests.rig import eventually

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1500)]
APP, EARLY = "docker.io/library/app:1", "example.test/early:1"
DOCKERFILE = """\
ARG BASE
FROM $BASE
ARG WORD
COPY . /context
RUN echo $WORD /context/* >/word
"""


@pytest.fixture(scope="module")
def registry_port(rig):
    with registry(rig.directory) as port:
        yield port


@pytest.fixture(scope="module")
def company(rig, registry_port):
    with proxy.proxy(rig.directory, registry_port) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(rig, registry_port, company):
    eventually(lambda: rig.get(kinds.HOST, "local"))
    rig.patch(kinds.HOST, "local", None, {"spec": {"allowedPorts": [registry_port, company.port]}})
    cluster = RealCluster(rig)
    rig.boatyard("cache", "add", archive(cluster, EARLY, 1))
    return cluster.apply().ready()


def images(cluster):
    return {row["name"]: row for row in json.loads(cluster.boatyard("image", "ls", "-o", "json").stdout)}


def archive(cluster, name, size):
    """Of busybox, and a layer of that size."""
    layer = image_archives.tar({"data": random.Random(name).randbytes(size)})
    file = cluster.rig.directory / "image.tar"
    file.write_bytes(image_archives.docker([name], workloads.image_parts()[0], layer))
    return file


def build(cluster, word):
    source = cluster.rig.directory / "source"
    source.mkdir(exist_ok=True)
    for name, text in {"ci": DOCKERFILE, "kept": "", "secret": "", ".dockerignore": "secret\nci"}.items():
        (source / name).write_text(text)
    arguments = (f"--build-arg=BASE={workloads.IMAGE}", f"--build-arg=WORD={word}")
    cluster.boatyard("image", "build", source, "-f", source / "ci", "-t", "app:1", *arguments)


def run(cluster, scripts, **pod):
    """What each script prints, in a new pod of its image."""
    containers = [
        {"name": f"c{index}", "image": image, "command": ["sh", "-c", f"({script}) >/dev/termination-log"]}
        for index, (image, script) in enumerate(scripts.items())
    ]
    spec = {"containers": containers, "restartPolicy": "Never", "automountServiceAccountToken": False, **pod}
    body = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "run-"}, "spec": spec}
    name = cluster.kubectl(
        "create", "--validate=false", "-f-", "-oname", input=json.dumps(body)
    ).stdout.strip()

    def ended():
        states = [each["state"] for each in cluster.get(name)["status"].get("containerStatuses", ())]
        if failed := [state for state in states if "Image" in state.get("waiting", {}).get("reason", "")]:
            raise RuntimeError(failed)
        return all("terminated" in state for state in states) and states

    return [state["terminated"].get("message", "").strip() for state in eventually(ended, 300, every=2)]


def test_a_new_cluster_has_the_cached_images(cluster):
    assert set(images(cluster)) == {EARLY}


def test_an_image_is_sent_once_and_comes_back_whole(cluster):
    file = workloads.image_archive(cluster.rig.directory)
    file.write_bytes(gzip.compress(file.read_bytes(), 1))
    assert "is loaded" in cluster.boatyard("image", "load", file).stdout
    cluster.boatyard("image", "save", workloads.IMAGE, file)
    with file.open("rb") as saved:
        again = cluster.boatyard("image", "load", "-", stdin=saved)
    assert "already there" in again.stdout
    assert "Sending" not in again.stderr


def test_a_dockerfile_is_built_offline_from_a_loaded_image(cluster):
    build(cluster, "first")
    assert run(cluster, {"app:1": "cat /word"}) == ["first /context/kept"]


def test_a_large_layer_is_sent_without_the_layers_under_it(cluster):
    loaded = cluster.boatyard("image", "load", archive(cluster, "large:1", 34 * 2**20))
    assert "Sending (34.0 MiB)" in loaded.stderr
    assert run(cluster, {"large:1": "busybox stat -c %s /data"}) == [str(34 * 2**20)]
    cluster.boatyard("image", "rm", "large:1")
    assert set(images(cluster)) == {APP, EARLY, workloads.IMAGE}


def test_pulls_go_through_a_mirror_or_a_proxy_that_has_a_password_and_a_ca(cluster, registry_port, company):
    rig, pods = cluster.rig, cluster.pods()
    (rig.directory / "ca.crt").write_text(company.authority.replace("\n", "\r\n"))
    login = ":".join(quote(part, safe="") for part in proxy.LOGIN)
    with mock.patch.dict(rig.environment, HTTPS_PROXY=f"http://{login}@localhost:{company.port}"):
        cluster.boatyard(
            "start",
            f"--trusted-ca={rig.directory / 'ca.crt'}",
            f"--registry-mirror=http://localhost:{registry_port}",
            f"--insecure-registry=misnamed.test,10.0.2.2:{registry_port}",
        )
    assert cluster.pods() == pods
    cluster.change(power="Stopped").ready("Stopped").change(power="Running").ready()
    registries = (proxy.NAME, "misnamed.test", f"10.0.2.2:{registry_port}", "docker.io")
    assert run(cluster, {f"{each}/team/pulled:1": "echo ran" for each in registries}) == ["ran"] * 4
    assert set(company.asked) == {f"{proxy.NAME}:443", "misnamed.test:443"}
    said = (
        json.dumps(cluster.body) + rig.log() + cluster.ssh("journalctl -u containerd; cat /proc/*/cmdline; :")
    )
    assert login not in said


def test_a_build_pulls_as_the_kubelet_does(cluster):
    source = cluster.rig.directory / "pulling"
    source.mkdir(exist_ok=True)
    lines = f"FROM {proxy.NAME}/team/pulled:1\nCOPY --from=team/pulled:1 /bin/busybox /copy\n"
    (source / "Dockerfile").write_text(lines)
    assert "is built" in cluster.boatyard("image", "build", source, "-t", "pulling:1").stdout


def test_a_later_node_has_the_images_before_its_first_pod(cluster):
    cluster.change(nodePools=[{"name": "workers", "cpus": 1, "memory": "1Gi"}])
    scripts = {"app:1": "cat /word", f"{proxy.NAME}/team/pulled:1": "echo ran", EARLY: "echo ran"}
    assert run(cluster, scripts, **ON_WORKER) == ["first /context/kept", "ran", "ran"]
    cluster.ready(nodes="2/2")


def test_a_new_image_takes_over_its_tag_on_every_node(cluster):
    build(cluster, "second")
    assert run(cluster, {"app:1": "cat /word"}, **ON_WORKER) == ["second /context/kept"]


def test_start_gives_every_node_what_it_lacks_of_the_cache(cluster):
    cluster.rig.boatyard("cache", "add", archive(cluster, "cached:1", 1))
    cluster.rig.boatyard("cache", "add", archive(cluster, "app:1", 1))
    assert "Loaded from the cache: docker.io/library/cached:1." in cluster.boatyard("start").stderr
    assert len(images(cluster)["docker.io/library/cached:1"]["nodes"]) == 2


def test_a_removed_image_leaves_every_node(cluster):
    cluster.boatyard("image", "rm", "app:1")
    assert APP not in images(cluster.ready())
    assert "No node has" in cluster.boatyard("image", "rm", "app:1", check=False).stderr
