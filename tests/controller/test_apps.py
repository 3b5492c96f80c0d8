"""Ports, add-ons and manifests as fields of a Cluster. tests/e2e/test_apps.py sends real traffic."""

import json
import os
import secrets
import signal
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from boatyard.kube import kinds
from boatyard.kube.client import ApiError
from tests.command_line import invoke
from tests.rig import Handle, condition, eventually

MANIFEST = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"


def listens(port):
    with socket.socket() as client:
        return client.connect_ex((port["address"], port["hostPort"])) == 0


def test_a_port_stays_put_through_sleep_and_a_gateway_crash_and_a_request_wakes(rig, cluster):
    cluster.apply({"ports": [{"port": 30080}]}).ready()
    (port,) = cluster.status["ports"]
    cluster.annotate(idle_stop_after="1s").ready("Stopped")
    os.kill(pid := rig.pid("gateway"), signal.SIGKILL)
    eventually(lambda: rig.pid("gateway") not in (None, pid))
    with eventually(lambda: listens(port) and socket.create_connection((port["address"], port["hostPort"]))):
        cluster.until(lambda body: body["status"]["power"] == "Running")
    assert cluster.status["ports"] == [port]

    cluster.change(ports=None).until(lambda body: "ports" not in body["status"])
    assert not listens(port)


def test_an_endpoint_whose_port_was_taken_moves_and_its_kubeconfig_follows(rig, cluster):
    def take():
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", urlsplit(before).port))

    before = cluster.apply().ready().status["endpoint"]
    os.kill(rig.pid("gateway"), signal.SIGKILL)
    with eventually(take, every=0.002):
        after = cluster.until(lambda body: body["status"]["endpoint"] != before)["status"]["endpoint"]
    eventually(lambda: after in cluster.kubeconfig())
    assert "was taken" in eventually(lambda: rig.events(cluster.namespace, "EndpointMoved"))[0]["message"]


def test_a_tenant_cannot_name_a_host_port(cluster):
    cluster.apply({"ports": [{"port": 80, "hostPort": 5432}, {"port": 81}]})
    assert "BOATYARD_HOST_PORTS" in cluster.reaches("Stalled", "PortUnavailable")
    assert ["hostPort" in port for port in cluster.status["ports"]] == [False, True]


def test_a_taken_host_port_is_named_and_used_once_it_is_free(rig):
    cluster = Handle(rig, "default", f"ports-{secrets.token_hex(4)}")
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        cluster.apply({"ports": [{"port": 80, "hostPort": taken}]})
        assert f"127.0.0.1:{taken} is in use" in cluster.reaches("Stalled", "PortUnavailable")
    (port,) = cluster.annotate(wake="now").ready().status["ports"]
    assert port["hostPort"] == taken
    cluster.delete()
    assert not listens(port)


def test_ready_follows_the_config_maps_that_a_cluster_names(rig, cluster):
    def write(text):
        rig.apply(kinds.CONFIG_MAP, "team", cluster.namespace, data={"app.yaml": text})

    cluster.apply({"manifests": [{"configMap": "team"}]})
    assert 'no ConfigMap "team"' in cluster.reaches("Stalled", "InvalidManifest")
    write(MANIFEST)
    first = cluster.ready().status["applied"]
    write("a: [")
    assert 'ConfigMap "team", key "app.yaml": line' in cluster.reaches("Stalled", "InvalidManifest")
    write(MANIFEST)
    cluster.ready(applied=first).change(power="Stopped").ready("Stopped")
    write(MANIFEST.replace("a}", "b}"))
    cluster.until(lambda body: "applied when it is started" in condition(body, "Ready")["message"])
    assert cluster.change(power="Running").ready().status["applied"] not in (first, "partly")
    assert "applied" not in cluster.change(manifests=None).ready().status


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"addons": {"regsitry": True}}, "the add-ons are ingress"),
        ({"ports": [{"port": 1, "hostPort": 8080}, {"port": 2, "hostPort": 8080}]}, "only once"),
        ({"ports": [{"port": 70000}]}, "65535"),
        ({"manifests": [{"configMap": "other/secrets"}]}, "should match"),
    ],
)
def test_a_wrong_field_is_refused_at_once(cluster, spec, cause):
    with pytest.raises(ApiError, match=cause):
        cluster.apply(spec)


def test_the_commands_change_and_show_the_cluster(rig, cluster, monkeypatch):
    def boatyard(*arguments):
        return invoke(*arguments, "-n", cluster.namespace)

    def enabled():
        return [
            row["name"] for row in json.loads(boatyard("addons", "list", "-o", "json").out) if row["enabled"]
        ]

    monkeypatch.setenv("BOATYARD_HOME", str(rig.home))
    cluster.apply({"ports": [{"port": 30080}]}).ready()
    assert enabled() == ["load-balancer", "storage"]
    assert "Its port 5000 is at 127.0.0.1:" in boatyard("addons", "enable", "registry").out
    assert "Volumes that exist are kept" in boatyard("addons", "disable", "default-storageclass").out
    assert enabled() == ["load-balancer", "registry"]
    assert "There are: ingress" in boatyard("addons", "enable", "istio").err
    assert "addons:\n    ingress: true" in boatyard("start", "--dry-run", "--addons=ingress,registry").out

    assert boatyard("ip").out.startswith("127.")
    rows = json.loads(boatyard("service", "list", "-o", "json").out)
    assert [(row["name"], row["port"]) for row in rows] == [(None, 30080), ("registry", 5000)]
    assert "simulated" in boatyard("service", "web", "--url").err
    assert "NAMESPACE/NAME" in invoke("service", "web", "-n", "kube-system").err
