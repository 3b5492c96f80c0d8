"""Mirrors, proxies, CAs and loaded images, as the controller passes them to pretend nodes."""

import json
import os
import shutil
from unittest import mock

import pytest

from boatyard import pki
from boatyard.cli import management
from boatyard.cli.images import loading
from boatyard.cli.options import Patience, Target
from boatyard.errors import BoatyardError
from boatyard.kube import kinds
from boatyard.kube.client import ApiError
from tests import image_archives
from tests.command_line import invoke
from tests.controller import sim
from tests.controller.test_warm_pools import fill, spares
from tests.rig import Handle, condition, eventually

CA = pki.KeyPair.authority("test")
POOL = {"nodePools": [{"name": "workers"}]}
MIRRORS = {"docker.io": ["https://mirror.test"]}


def pulls(cluster):
    with sim.inside(cluster) as inside:
        return list(inside.pulls.values())


def login(rig, namespace, password, purpose="proxy"):
    metadata = {"labels": {"boatyard.dev/secret": purpose}}
    rig.apply(
        kinds.SECRET,
        "login",
        namespace,
        metadata=metadata,
        stringData={"username": "me", "password": password},
    )


def test_settings_reach_every_node_and_change_on_a_running_or_sleeping_cluster(cluster):
    assert pulls(cluster.apply(POOL).ready()) == []
    cluster.change(registryMirrors=MIRRORS, trustedCAs=[CA.certificate.replace("\n", "\r\n")]).ready()
    assert [(each.mirrors, each.authorities) for each in pulls(cluster)] == [(MIRRORS, CA.certificate)] * 2
    cluster.change(power="Stopped").ready("Stopped")
    cluster.change(registryMirrors=None, trustedCAs=None).reaches("ChangesPending", "Asleep")
    cluster.change(power="Running").ready()
    assert [(each.mirrors, each.authorities) for each in pulls(cluster)] == [({}, "")] * 2


def test_a_cluster_with_mirrors_takes_a_spare(rig, cluster):
    try:
        (spare,) = fill(rig, 1, {"controlPlane": {"cpus": 5}})
        cluster.apply({"controlPlane": {"cpus": 5}, "registryMirrors": MIRRORS}).ready(machineID=spare)
        assert [each.mirrors for each in pulls(cluster)] == [MIRRORS]
    finally:
        rig.delete(kinds.WARM_POOL, "pool")
        eventually(lambda: not spares(rig))


def test_a_password_comes_only_from_a_secret_that_is_meant_for_it_and_follows_it(rig, cluster):
    login(rig, cluster.namespace, "first", purpose="credentials")
    cluster.apply({"proxy": {"httpsProxy": "http://proxy.test", "secretRef": {"name": "login"}}})
    assert "boatyard.dev/secret=proxy" in cluster.reaches("Stalled", "ProxySecretMissing")
    for password in ("first", "second"):
        login(rig, cluster.namespace, f"{password}\n")
        eventually(lambda now=password: [each.login for each in pulls(cluster)] == [("me", now)])
    cluster.ready()


def test_start_takes_a_proxy_from_the_environment_and_its_password_shows_nowhere(rig, cluster):
    with mock.patch.dict(os.environ, rig.environment | {"HTTPS_PROXY": "http://me:hunter2@localhost:3128"}):
        result = invoke("start", "-n", cluster.namespace)
    assert result.code == 0, result.err
    assert "kubectl patch host local" in result.err
    assert "3128" in cluster.reaches("PullsBlocked", "HostPortClosed")
    eventually(lambda: [each.login for each in pulls(cluster)] == [("me", "hunter2")])
    events = eventually(lambda: rig.events(cluster.namespace, "HostPortClosed"))
    assert "hunter2" not in json.dumps([result, cluster.body, cluster.claims(), events, rig.log()])
    (owner,) = rig.get(kinds.SECRET, "dev-proxy-login", cluster.namespace)["metadata"]["ownerReferences"]
    assert owner["uid"] == cluster.body["metadata"]["uid"]
    assert not condition(cluster.change(proxy=None).ready().body, "PullsBlocked")


def test_a_bad_certificate_is_named_and_the_cluster_still_runs(cluster):
    cluster.apply({"trustedCAs": [CA.certificate, "~/ca.pem"]})
    assert "trustedCAs[1]" in cluster.reaches("Stalled", "BadCertificate")
    cluster.reaches("Available", "Answering")


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"proxy": {"httpsProxy": "http://me:hunter2@proxy.test"}}, "secretRef"),
        ({"proxy": {"httpProxy": "http://proxy.test:99999"}}, "HOST:PORT"),
        ({"registryMirrors": {"docker.io": ["https://me:hunter2@mirror.test"]}}, "no password"),
        ({"registryMirrors": {"../etc": []}}, "each key is a registry"),
        ({"insecureRegistries": ["10.0.0.0/8"]}, "address range"),
        ({"trustedCAs": [f"hunter2\n{CA.key}"]}, "private key"),
    ],
)
def test_the_api_refuses_what_is_misspelt_or_secret_without_quoting_it(cluster, spec, complaint):
    with pytest.raises(ApiError, match=complaint) as refusal:
        cluster.apply(spec)
    assert "hunter2" not in str(refusal.value)


def test_a_new_worker_takes_no_pods_until_it_has_the_loaded_images(rig, cluster):
    def spread():
        with mock.patch.dict(os.environ, rig.environment):
            management.run(
                Target(namespace=cluster.namespace), loading.spread, "dev", Patience(timeout="20s")
            )

    def taints():
        return [taint["key"] for node in sim.nodes(cluster).values() for taint in node.taints]

    cluster.apply().ready()
    spread()
    with sim.inside(cluster) as inside:
        inside.refuses = {"copy"}
    cluster.change(**POOL).reaches("Stalled", "SimulatedFault")
    assert taints() == ["boatyard.dev/awaiting-images"]
    with pytest.raises(BoatyardError, match=r"Node workers-.*refuse this copy"):
        spread()
    with sim.inside(cluster) as inside:
        inside.refuses = set()
    spread()
    assert taints() == []
    assert cluster.ready().claims()[1]["status"]["images"] == "3"


def test_only_a_new_cluster_in_default_gets_the_cached_images_and_a_damaged_one_is_a_warning(rig, cluster):
    def loaded(cluster):
        with sim.inside(cluster) as inside:
            return inside.images, [claim["status"].get("images") for claim in cluster.claims()]

    cache = rig.home / "image-cache"
    own, warned = (Handle(rig, "default", name) for name in ("cached", "warned"))
    cache.mkdir(exist_ok=True)
    try:
        (cache / "a.tar").write_bytes(image_archives.docker(["app:1"], b"layer"))
        assert loaded(cluster.apply().ready()) == ([], [None])
        own.apply(POOL).ready().change(power="Paused").ready("Paused").change(power="Running").ready()
        assert loaded(own) == (["docker.io/library/app:1"], ["0", "0"])
        (cache / "a.tar").write_bytes(b"damaged")
        warned.apply().ready()
        assert "a.tar" in eventually(lambda: rig.events("default", "CacheNotLoaded"))[0]["message"]
    finally:
        shutil.rmtree(cache)
        own.delete()
        warned.delete()
