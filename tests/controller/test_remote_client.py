"""The command line on a colleague's computer, which has only a kubeconfig."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from boatyard.sources import versions
from tests.command_line import Result


@pytest.fixture
def elsewhere(rig, tmp_path):
    """Runs command lines, all in one process. What programs print is in the file `printed`."""
    kubectl = tmp_path / f"cache/programs/kubectl-{versions.DEFAULT}/kubectl"
    kubectl.parent.mkdir(parents=True)
    script = 'echo "$KUBECONFIG" "$NO_PROXY" "$@"; grep -c client-key-data "$KUBECONFIG"; exit 7'
    kubectl.write_text(f"#!/bin/sh\n{script}\n")
    kubectl.chmod(0o700)
    places = {"BOATYARD_HOME": "home", "BOATYARD_CACHE": "cache", "KUBECONFIG": "kubeconfig"}
    environment = rig.environment | {name: str(tmp_path / path) for name, path in places.items()}
    environment["NO_PROXY"] = "intranet"

    def run(lines, *shared):
        command = [sys.executable, "-m", "tests.controller.other_system", tmp_path / "results"]
        given = json.dumps([[*shared, *line.split()] for line in lines]).encode()
        with (tmp_path / "printed").open("w") as printed:
            root = Path(__file__).parents[2]
            subprocess.run(command, input=given, stdout=printed, env=environment, cwd=root, check=True)
        results = json.loads((tmp_path / "results").read_text())
        return {line: Result(*result) for line, result in zip(lines, results, strict=True)}

    return run


def test_a_clusters_whole_life_needs_nothing_of_linux(rig, namespace, elsewhere, tmp_path):
    succeeding = [
        "--help",
        "start",
        "status",
        "list",
        "kubeconfig",
        "update-context",
        "node add",
        "node list",
    ]
    succeeding += ["stop --after 1h", "pause", "unpause", "restart", "logs --source events"]
    succeeding += ["logs --problems", f"logs --file {tmp_path}/bundle", "addons list", "ip"]
    entering = ["ssh true", "image ls", f"cp {__file__} control-plane:/tmp/file"]
    results = elsewhere(
        [*succeeding, "kubectl get pods", *entering, "delete"],
        *(f"--kubeconfig={rig.home / 'kubeconfig'}", "-n", namespace),
    )
    assert not {line: results[line] for line in (*succeeding, "delete") if results[line].code}
    assert all("pretend machines" in results[line].err for line in entering), results
    assert results["kubectl get pods"].code == 7
    file, *words = (tmp_path / "printed").read_text().split()
    assert words == ["intranet,127.0.0.1", "get", "pods", "1"]
    assert not Path(file).exists()
    assert not (tmp_path / "home").exists()


def test_what_needs_linux_says_so(elsewhere):
    for line, result in elsewhere(
        ["up", "down", "start", "status", "controller", "autostart enable"]
    ).items():
        assert (result.code, "needs Linux" in result.err) == (1, True), line


def test_doctor_finds_no_fault_with_a_client(elsewhere):
    result = elsewhere(["doctor"])["doctor"]
    assert (result.code, "--kubeconfig" in result.out) == (0, True), result
