import json
import subprocess
import sys

import pytest
import yaml

from boatyard.api import annotations
from boatyard.cli import patches, values
from boatyard.errors import BoatyardError
from boatyard_drivers.protocol import Power
from tests.command_line import invoke


@pytest.fixture
def boatyard(tmp_path, monkeypatch):
    """Runs a command that needs no API, and checks that it left nothing behind."""
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))

    def run(*arguments):
        result = invoke(*arguments)
        assert not list(tmp_path.iterdir())
        return result

    return run


@pytest.mark.parametrize(
    "text", ["4g", "4G", "4GB", "4Gi", "4GiB", "4096mb", "4096Mi", "4096", "4 g", "4.0g"]
)
def test_each_spelling_of_four_gigabytes_gives_four_gibibytes(text):
    assert values.size(text, "--memory") == "4Gi"


def test_extra_config_values_stay_text():
    value = 'a,b="c" $(d)\n<e>=f-'
    assert values.extra_args([f"apiserver.x={value}", "kube-proxy.--v=", "apiserver.v-"]) == {
        "apiServer": {"x": value, "v": None},
        "kubeProxy": {"v": ""},
    }


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("start vm_0_centos", "lower-case letters"),
        ("start -p aa@a", "lower-case letters"),
        (f"start {'a' * 66}", "at most 63"),
        ("start -n Team", "cannot name a namespace"),
        ("start -n 3", "write --nodes 3"),
        ("stop dev --all", "Give one"),
        ("logs --problems -f", "do not go together"),
        ("logs --source kublet", "Choose from: controller"),
        ("start a -p b", "Name one cluster"),
        ("start --memory 8", "Did you mean 8g?"),
        ("start --disk-size lots", "such as 4g"),
        ("start --kubernetes-version latest", "Write 1.34"),
        ("start --extra-config kubeadm.v=4", "Choose from: apiserver"),
        ("start --extra-config v=4", "COMPONENT.FLAG=VALUE"),
        ("start --feature-gates ImageVolume", "ImageVolume=true"),
        ("start --addons registry,istio", 'no add-on "istio"'),
        ("start --ports 53:53/udp", "HOST_PORT:NODE_PORT"),
        ("start --ports 0.0.0.0:80:80", "no range, UDP or address"),
        ("start --ports 70000", "HOST_PORT:NODE_PORT"),
        ("start --ports 8080:80,8081:80", "port 80 twice"),
        ("start --mount", "--mount-string"),
        ("start --mount-string ~", "HOST:GUEST"),
        ("start --mount-string missing:/src", "no directory"),
        ("start --timeout 5", "has a unit"),
        ("start --driver docker", 'There is no driver "docker"'),
        ("start --driver sim --context office", "standalone mode"),
        ("stop --after 5", "has a unit"),
        ("stop --schedule 1M", "has a unit"),
        ("pause --after -5m", "has a unit"),
        ("stop --after 0s", "between 1s and"),
        ("stop --after 5m --cancel-scheduled", "Give one"),
        ("delete dev --all", "Give one"),
        ("status", "Run `boatyard up`"),
        ("status --kubeconfig missing", 'no kubeconfig at "missing"'),
        ("image load missing.tar", "docker save"),
        ("-p a down", "does not take --profile"),
    ],
)
def test_bad_input_is_refused_in_one_line_before_anything_starts(boatyard, line, words):
    code, out, err = boatyard(*line.split())
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert words in err


def test_start_enables_add_ons_by_minikubes_names_too(boatyard):
    _, out, _ = boatyard("start", "--addons", "registry,metallb", "--dry-run", "-o", "json")
    assert json.loads(out)["spec"] == {"addons": {"registry": True, "load-balancer": True}}


def test_start_takes_minikubes_ports_and_mounts(boatyard, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("user")
    (source := home / 'a: "b", $(c) <d>').mkdir()
    monkeypatch.setenv("HOME", str(home))
    line = [
        "--ports=8080:30080/tcp,443",
        "--ports",
        "443",
        "--mount",
        f"--mount-string=~/{source.name}:/src/",
    ]
    assert yaml.safe_load(boatyard("start", *line, "--dry-run").out)["spec"] == {
        "ports": [{"hostPort": 8080, "port": 30080}, {"port": 443}],
        "mounts": [{"hostPath": str(source), "guestPath": "/src"}],
    }
    assert "all of your home" in boatyard("start", "--mount-string=~:/host", "--dry-run").err


@pytest.mark.parametrize("version", ["1.40", "v1.34", "1.34.3"])
def test_a_version_stays_text_in_a_manifest(boatyard, version):
    _, out, _ = boatyard("start", "--kubernetes-version", version, "--dry-run")
    assert yaml.safe_load(out)["spec"] == {"kubernetesVersion": version}


def test_a_dry_run_prints_only_what_was_asked_for(boatyard):
    line = "-n team start web --memory 4g --nodes 3 --feature-gates A=True,B- --kubernetes-version 1.30"
    code, out, _ = boatyard(*line.split(), "--dry-run", "-o", "json")
    assert code == 0
    assert json.loads(out) == {
        "apiVersion": "boatyard.dev/v1alpha1",
        "kind": "Cluster",
        "metadata": {"name": "web", "namespace": "team"},
        "spec": {
            "kubernetesVersion": "1.30",
            "controlPlane": {"memory": "4Gi"},
            "featureGates": {"A": True},
            "nodePools": [{"name": "workers", "replicas": 2, "memory": "4Gi"}],
        },
    }


@pytest.mark.parametrize("name", ["y", "1e3", "0o17", "no", "null", "2027-01-02"])
def test_a_name_that_kubectl_would_not_read_as_text_is_quoted(boatyard, name):
    _, out, _ = boatyard("start", name, "--dry-run")
    assert f'name: "{name}"' in out.replace("'", '"')


def test_a_closed_pipe_ends_the_command_quietly(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "boatyard", "start", "--dry-run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_the_annotations_written_are_ones_that_the_controller_reads():
    written = patches.start(restart=True)["metadata"]["annotations"]
    reading = annotations.read(dict.fromkeys(written, patches.new_value()))
    assert set(reading.values) == {"wake", "restart", annotations.STOP_AT, annotations.PAUSE_AT}


def cluster(spec, actual, **schedule):
    status = {"power": actual, "phase": actual, "schedule": schedule}
    return {"metadata": {}, "spec": {"power": spec}, "status": status}


def test_pause_leaves_a_stopped_cluster_alone():
    assert patches.lower_power(cluster("Stopped", "Running"), Power.PAUSED) == {}
    assert patches.lower_power(cluster("Running", "Stopped"), Power.PAUSED) == {}


def test_unpause_voids_a_scheduled_stop_only_when_it_must():
    assert patches.unpause(cluster("Paused", "Paused")) == {"spec": {"power": "Running"}}
    assert patches.unpause(cluster("Running", "Running")) == {}
    assert patches.annotation(patches.unpause(cluster("Running", "Paused", hold={})), "wake")


def test_scaling_one_pool_keeps_the_others_and_the_spelling_of_its_sizes():
    spec = {"nodePools": [{"name": "a", "maxReplicas": 3}, {"name": "b", "memory": "4096Mi"}]}
    assert patches.scaled(spec, "b", 2, {"memory": "4Gi"})["nodePools"] == [
        {"name": "a", "maxReplicas": 3},
        {"name": "b", "memory": "4096Mi", "replicas": 2},
    ]
    with pytest.raises(BoatyardError, match="autoscaled"):
        patches.scaled(spec, "a", 2, {})
