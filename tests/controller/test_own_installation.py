"""A home from its first `start` to its purge. systemctl is a stand-in that runs the unit's commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from boatyard import paths
from boatyard.cli import autostart
from boatyard.kube import kinds
from boatyard.standalone import control
from tests.command_line import invoke
from tests.controller import sim
from tests.rig import Handle, Rig, eventually

pytestmark = pytest.mark.own_api

SYSTEMCTL = r"""#!{python}
import codecs, pathlib, re, shlex, subprocess, sys
words = sys.argv[2:]
print(*words, file=open({calls!r}, "a"))
if words[0] in ("restart", "disable"):
    unit = pathlib.Path({units!r}, words[-1]).read_text()
    def lines(key):
        found = re.findall(f"^{{key}}=(.*)", unit.replace("%%", "%"), re.M)
        return [[codecs.decode(word, "unicode_escape") for word in shlex.split(line)] for line in found]
    environment = dict(line[0].split("=", 1) for line in lines("Environment"))
    (command,) = lines("ExecStart" if words[0] == "restart" else "ExecStop")
    subprocess.run(command, env=environment, check=True)
"""


@pytest.fixture
def rig(tmp_path, monkeypatch):
    """Its cache is a copy made of links, so that a purge leaves the real one."""
    rig = Rig(tmp_path / 'a 100% "odd" $place')
    rig.directory.mkdir()
    cache, programs = tmp_path / "cache", tmp_path / "bin"
    (cache / "programs").mkdir(parents=True)
    for entry in (paths.cache() / "programs").glob("[!.]*"):
        (cache / "programs" / entry.name).symlink_to(entry)
    programs.mkdir()
    units, calls = tmp_path / "config/systemd/user", tmp_path / "calls"
    (programs / "systemctl").write_text(
        SYSTEMCTL.format(python=sys.executable, calls=str(calls), units=str(units))
    )
    (programs / "systemctl").chmod(0o755)
    rig.environment |= {
        "BOATYARD_CACHE": str(cache),
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "PATH": f"{programs}:{os.environ['PATH']}",
    }
    for name, value in rig.environment.items():
        monkeypatch.setenv(name, value)
    yield rig
    rig.close()


def succeed(*line):
    result = invoke(*line)
    assert result.code == 0, result.err
    return result


def test_systemd_accepts_the_unit(rig, tmp_path):
    autostart.install()
    environment = os.environ | {
        "XDG_RUNTIME_DIR": str(tmp_path),
        "HOME": str(tmp_path),
        "SYSTEMD_LOG_LEVEL": "debug",
    }
    command = ["systemd-analyze", "--user", "verify", autostart.unit_file()]
    verified = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert verified.returncode == 0, verified.stderr
    assert f"{autostart.unit_file()}:" not in verified.stderr
    assert f"Environment: BOATYARD_HOME={rig.home}\n" in verified.stdout
    assert "KillMode: process" in verified.stdout


def test_the_unit_saves_clusters_and_a_purge_leaves_nothing(rig, tmp_path):
    succeed("config", "set", "driver", "sim")
    succeed("config", "set", "cpus", "3")
    succeed("autostart", "enable")
    succeed("start")
    succeed("start", "web", "-n", "team")
    rig.up("--spares", "1")
    cluster = Handle(rig, "default").annotate(protect="true")
    succeed("config", "set", "cpus", "4")
    assert json.loads(succeed("start", "-o", "json").out)["spec"]["controlPlane"]["cpus"] == 3
    assert "outside its systemd unit" in invoke("doctor").out

    assert "own files are kept" in invoke("delete", "--all", "--purge").err
    eventually(lambda: not rig.list(kinds.CLUSTER, "team"))
    machine = cluster.annotate(protect=None).status["machineID"]

    succeed("autostart", "disable")
    assert not control.pids()
    assert sim.machine(rig, machine).saved
    assert not autostart.unit_file().exists()
    assert "The controller is running" in invoke("logs", "-s", "controller").out

    autostart.install()
    (rig.home / "gateway-mounts").mkdir(exist_ok=True)
    (paths.cache() / "programs/kubectl-1.32.0").mkdir(exist_ok=True)
    succeed("delete", "--all", "--purge")
    assert not [path for path in (rig.home, paths.cache(), autostart.unit_file()) if path.exists()]
    assert "boatyard.dev" not in Path(os.environ["KUBECONFIG"]).read_text()
    assert not [each for each in psutil.process_iter(["cwd"]) if str(rig.home) in (each.info["cwd"] or "")]
    assert rig.kubectl_program.exists()
    assert (tmp_path / "calls").read_text().splitlines()[-1] == "daemon-reload"
    succeed("delete", "--all", "--purge")


@pytest.mark.parametrize("theirs", ["home/thesis.txt", "home/machines", "cache/images/mine.qcow2"])
def test_a_purge_keeps_a_directory_that_has_other_uses(rig, theirs):
    place, _, name = theirs.partition("/")
    file = {"home": rig.home, "cache": paths.cache()}[place] / name
    file.parent.mkdir(parents=True)
    file.touch()
    assert f'"{name}"' in invoke("delete", "--all", "--purge").err
    assert file.exists()


@pytest.mark.parametrize("line", ["", "--all -n team", "--all --no-wait", "--all --context office"])
def test_a_purge_of_less_than_everything_is_refused(rig, line):
    assert "Give it --all" in invoke("delete", "--purge", *line.split()).err
    assert paths.cache().exists()


def test_start_checks_this_host_before_it_makes_a_cluster(rig):
    rig.up("--no-controller", "--spares", "0")
    assert "but this host has only" in invoke("start", "--memory", "1t", "--nodes", "50").err
    assert not rig.list(kinds.CLUSTER)
    assert "Using the qemu driver. " in succeed("start", "--no-wait").err
