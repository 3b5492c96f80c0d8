"""Mounts on pretend machines. The gateway runs the real file servers, and a test plays the guest."""

import json
from pathlib import Path

import pytest

from boatyard import paths
from boatyard.kube import kinds
from boatyard.kube.client import ApiError
from tests.controller.test_warm_pools import SHAPE, fill, spares
from tests.rig import eventually
from tests.sftp_client import client_of


@pytest.fixture
def offer(rig):
    """Sets the roots of the Host `local`, beside the one that it starts with."""
    standard = rig.get(kinds.HOST, "local")["spec"]["mountRoots"]

    def offer(*roots):
        rig.patch(kinds.HOST, "local", None, {"spec": {"mountRoots": [*standard, *roots]}})

    yield offer
    offer()


@pytest.fixture
def team(tmp_path, namespace, offer):
    """The namespace's root. Beside it is `team-b`, another's."""
    for name in ("team", "team-b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    offer(root(tmp_path / "team", namespace), root(tmp_path / "team-b", "others"))
    return tmp_path / "team"


def root(path, namespace, **more):
    return {"path": str(path), "namespaces": [namespace], **more}


def mount(host, guest="/src", **more):
    return {"hostPath": str(host), "guestPath": guest, **more}


def served(cluster):
    """How many directories, times nodes."""
    return len(list((cluster.rig.home / "gateway-mounts").glob(f"{cluster.status['identity']}-*/files.sock")))


def guest(cluster):
    eventually(lambda: served(cluster) == 1)
    return client_of(cluster.rig, cluster.status["identity"])


def test_standalone_mode_offers_the_users_home_to_the_default_namespace_alone(rig):
    assert rig.get(kinds.HOST, "local")["spec"]["mountRoots"] == [root(Path.home().resolve(), "default")]


def test_a_tenant_reaches_no_file_outside_its_roots(rig, cluster, team, offer):
    (team / "link").symlink_to(team.with_name("team-b"))
    (team / "dangling").symlink_to(team.with_name("absent"))
    cluster.apply().ready()
    for directory, why in (
        (team.with_name("team-b"), f"offers the namespace {cluster.namespace} only {team}."),
        (team.parent, "mountRoots"),
        (team / "link", "symbolic link leads it out"),
        (team / "dangling", "symbolic link leads it out"),
        (team / "absent", "No such file"),
        (team / "file", "Not a directory"),
    ):
        message = cluster.change(mounts=[mount(directory)]).reaches("Stalled", "MountRefused")
        assert f"Cannot mount {directory} at /src." in message
        assert why in message
    offer(root(rig.directory, cluster.namespace))
    assert "Boatyard's own" in cluster.change(mounts=[mount(rig.home)]).reaches("Stalled", "MountRefused")
    with (
        guest(cluster.change(mounts=[mount(rig.directory)]).ready()) as files,
        pytest.raises(PermissionError),
    ):
        files.open("/home/kubeconfig")


def test_withdrawing_a_root_ends_its_mounts_even_on_a_suspended_cluster(cluster, team, offer):
    cluster.apply({"mounts": [mount(team)]}).ready()
    with guest(cluster) as files:
        assert files.listdir("/") == ["file"]
        cluster.annotate(suspend="true").reaches("Suspended", "Suspended")
        offer()
        assert files.sock.recv(1) == b""
    eventually(lambda: not served(cluster))
    assert "no directory" in cluster.annotate(suspend=None).reaches("Stalled", "MountRefused")
    eventually(lambda: "mounts" not in cluster.claims()[0]["status"])


def test_a_read_only_root_allows_only_read_only_mounts(cluster, team, offer):
    offer(root(team, cluster.namespace, readOnly=True))
    assert "only for reading" in cluster.apply({"mounts": [mount(team)]}).reaches("Stalled", "MountRefused")
    with guest(cluster.change(mounts=[mount(team, readOnly=True)]).ready()) as files:
        assert files.listdir("/") == ["file"]
        with pytest.raises(PermissionError):
            files.remove("/file")


def test_every_node_is_served_while_it_is_in_memory(cluster, team):
    cluster.apply({"mounts": [mount(team)], "nodePools": [{"name": "workers"}]}).ready(nodes="2/2")
    assert all(claim["status"]["mounts"] for claim in cluster.claims())
    for power, count in (("Paused", 2), ("Stopped", 0), ("Running", 2)):
        cluster.change(power=power).ready(power)
        eventually(lambda count=count: served(cluster) == count)
    cluster.delete()
    eventually(lambda: not any((cluster.rig.home / "gateway-mounts").iterdir()))


def test_a_cluster_with_mounts_takes_a_spare(rig, cluster, team):
    try:
        (spare,) = fill(rig, 1)
        with guest(cluster.apply({**SHAPE, "mounts": [mount(team)]}).ready(machineID=spare)) as files:
            assert files.listdir("/") == ["file"]
    finally:
        rig.delete(kinds.WARM_POOL, "pool")
    eventually(lambda: not spares(rig))


@pytest.mark.parametrize(
    ("mounts", "why"),
    [
        *(
            ([mount(host)], "write a full path")
            for host in ("~/src", "src", "/", "/srv/../etc", "/a/", "/a\nb")
        ),
        *(([mount("/a", at)], "the node needs") for at in ("/etc", "/usr/bin", "/var", "/var/lib/kubelet/x")),
        ([mount("/a", "/src/../etc")], "write a full path"),
        ([mount("/a", "/src"), mount("/b", "/src/b")], "inside another"),
    ],
)
def test_a_path_that_cannot_work_is_refused_at_once(cluster, mounts, why):
    with pytest.raises(ApiError, match=why):
        cluster.apply({"mounts": mounts})


def test_the_commands_add_list_and_remove_mounts_and_take_back_a_refused_one(rig, cluster, team, monkeypatch):
    def boatyard(*arguments, **options):
        return rig.boatyard(*arguments, "-n", cluster.namespace, **options)

    cluster.apply().ready()
    monkeypatch.setitem(rig.environment, "BOATYARD_CACHE", str(paths.cache()))
    monkeypatch.setitem(rig.environment, "HOME", str(team))
    boatyard("mount", "~:/etcetera, etc/", "--read-only")
    assert "as they were" in boatyard("mount", f"{team.parent}:/etcetera, etc", check=False).stderr
    assert json.loads(boatyard("mount", "-o", "json").stdout) == [
        mount(team, "/etcetera, etc", readOnly=True)
    ]
    boatyard("unmount", "/etcetera, etc")
    assert "mounts" not in cluster.body["spec"]
