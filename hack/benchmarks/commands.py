"""How long commands take, beside the least that their jobs need, and what standalone mode costs at rest."""

import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import psutil

from boatyard.kube import kinds
from boatyard.standalone import commands, layout
from boatyard.standalone.processes import API_SERVER, ETCD, PROGRAMS, SUPERVISOR
from hack.benchmarks.probe import cpu_share
from hack.benchmarks.simulated import cluster, make_ready, sim_rig
from tests.rig import eventually

STARTS, REPEATS = 3, 5
SETTLE_SECONDS, REST_SECONDS = 10, 15
BOATYARD = Path(sys.executable).with_name("boatyard")
COMPLETING = {"_BOATYARD_COMPLETE": "complete_bash", "COMP_WORDS": "boatyard st", "COMP_CWORD": "1"}


def measure():
    with sim_rig() as rig:
        rest = _at_rest(rig)
        rig.call(make_ready(rig.client, ["dev"]))
        one = _with_one_cluster(rig)
        rig.up("--no-controller")
        rig.call(_copy_cluster(rig.client, 999))
        thousand = {
            "kubectl_get": _timed(lambda: rig.kubectl("get", "clusters"), 3),
            "list": _timed(lambda: _boatyard(rig, "list"), 3),
        }
        rig.boatyard("down", "--keep-running")
        starts = [(_bare_start(rig), _first_up(rig)) for _ in range(STARTS)]
    bare, up = (round(statistics.median(each), 2) for each in zip(*starts, strict=True))
    return {"start": {"bare": bare, "up": up}, "rest": rest, "one": one, "thousand": thousand}


def _at_rest(rig):
    time.sleep(SETTLE_SECONDS)
    processes = [psutil.Process(rig.pid(program)) for program in (SUPERVISOR, *PROGRAMS)]
    return {
        "cpu": round(rig.call(cpu_share(processes, REST_SECONDS)), 3),
        "mb": round(sum(process.memory_full_info().pss for process in processes) / 1e6),
    }


def _with_one_cluster(rig):
    lines = {
        "status": ["status"],
        "remote_status": ["status", f"--kubeconfig={rig.home / 'kubeconfig'}"],
        "stop_after": ["stop", "--after", "1h"],
        "list": ["list"],
        "help": ["--help"],
    }
    return {
        "kubectl_get": _timed(lambda: rig.kubectl("get", "cluster", "dev")),
        **{name: _timed(lambda line=line: _boatyard(rig, *line)) for name, line in lines.items()},
        "completion": _timed(lambda: _boatyard(rig, **COMPLETING)),
    }


def _boatyard(rig, *arguments, **variables):
    subprocess.run([BOATYARD, *arguments], env=rig.environment | variables, capture_output=True, check=True)


def _timed(run, repeats=REPEATS):
    """Medians, after a run that warms the caches. `cpu` is the command's own, and moves less under load."""

    def clocks():
        return time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def once():
        before = clocks()
        run()
        return [now - then for now, then in zip(clocks(), before, strict=True)]

    run()
    seconds, cpu = (statistics.median(each) for each in zip(*(once() for _ in range(repeats)), strict=True))
    return {"seconds": round(seconds, 3), "cpu": round(cpu, 3)}


async def _copy_cluster(client, count):
    """Each gets the status of one that the controller made, which would take it a minute for so many."""
    status = {"status": (await client.get(kinds.CLUSTER, "dev", "default"))["status"]}

    async def copy(name):
        await client.apply(cluster(name))
        await client.patch(kinds.CLUSTER, name, "default", status, subresource="status")

    await asyncio.gather(*(copy(f"c{number}") for number in range(count)))


def _first_up(rig):
    with tempfile.TemporaryDirectory(prefix="bench-") as home:
        began = time.monotonic()
        try:
            _boatyard(rig, "up", "--driver", "sim", BOATYARD_HOME=home)
            return time.monotonic() - began
        finally:
            _boatyard(rig, "down", "--keep-running", BOATYARD_HOME=home)


def _bare_start(rig):
    """The same two programs and flags, with the rig's keys and port and no data, until /readyz answers."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, rig.environment))
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        (directory / layout.keys().name).symlink_to(layout.keys())

        def launch(name):
            options = {"cwd": directory, "env": {}, "stderr": subprocess.DEVNULL}
            stack.callback(stack.enter_context(subprocess.Popen(commands.command(name), **options)).kill)

        began = time.monotonic()
        launch(ETCD)
        eventually((directory / commands.ETCD_SOCKET).exists, every=0.005)
        launch(API_SERVER)
        eventually(lambda: rig.call(rig.client.answers(seconds=1)), 90, every=0.04)
        return time.monotonic() - began
