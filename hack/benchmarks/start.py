"""Time to a working cluster in real VMs: stock kubeadm, then each of Boatyard's ways, in one run."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from boatyard import paths
from boatyard.kube import kinds
from boatyard.nodeimage import store
from boatyard.sources import versions
from hack.benchmarks import probe
from hack.benchmarks.baseline import Baseline
from tests.e2e.real import PATIENCE, RealCluster, real_rig, virtual_machines
from tests.rig import eventually

PARTS = "baseline,cold,idle,worker,memory,wake,reboot,spare"
FREED_BYTES = 400 << 20
RETURN_SECONDS = 20
EXAMPLE = paths.shipped("manifests") / "examples/cluster.yaml"
say = partial(print, file=sys.stderr, flush=True)


def measure(runs=3, only=PARTS):
    image = asyncio.run(store.ensure(versions.DEFAULT, say))
    samples = defaultdict(lambda: defaultdict(list))
    for run in range(1, runs + 1):
        # Not the temporary directory, which may be in memory.
        with tempfile.TemporaryDirectory(prefix="bench-", dir=paths.cache()) as directory:
            for part, figures in _one_run(Path(directory), image, only.split(",")):
                say(
                    f"run {run}: {part} "
                    f"{json.dumps({name: round(value, 2) for name, value in figures.items()})}"
                )
                for name, value in figures.items():
                    samples[part][name].append(value)
    return {
        part: {name: round(statistics.median(values), 2) for name, values in figures.items()}
        for part, figures in samples.items()
    }


def _memory_kept(cluster, process):
    """The share of memory that a guest has used and freed, which the host lacks soon afterwards."""
    cluster.ssh(f"head -c {FREED_BYTES} /dev/zero >/dev/shm/ballast")
    full = process.memory_info().rss
    cluster.ssh("rm /dev/shm/ballast")
    time.sleep(RETURN_SECONDS)
    return 1 - (full - process.memory_info().rss) / FREED_BYTES


def _one_run(directory, image, parts):
    if "baseline" in parts:
        yield "baseline", asyncio.run(Baseline(directory, image).measure(parts))
    with real_rig(directory) as rig:
        rig.installation()
        cluster = RealCluster(rig)

        def timed(*command):
            began = time.monotonic()
            rig.kubectl(*command)
            eventually(cluster.secret, every=0.02)
            return began

        def comes_up(began):
            figures = rig.call(
                probe.api_and_dns(cluster.kubeconfig_file, image.manifest["images"]["pause"], began)
            )
            cluster.ready()
            return figures

        def power(wanted):
            return timed(
                "patch", "cluster", "dev", "--type=merge", "-p", json.dumps({"spec": {"power": wanted}})
            )

        if set(parts) - {"baseline", "spare"}:
            yield "cold", comes_up(timed("apply", "-f", EXAMPLE))
            if "idle" in parts:
                yield "cold", {"idle_cpu": rig.call(probe.idle_cpu(*virtual_machines(rig)))}
            if "worker" in parts:  # Straight after `idle`, as in the baseline.
                began = time.monotonic()
                cluster.change(nodePools=[{"name": "workers"}])
                rig.call(probe.ready_nodes(cluster.kubeconfig_file, 2))
                yield "cold", {"worker": time.monotonic() - began}
                cluster.ready(nodes="2/2").change(nodePools=[]).ready(nodes="1/1")
            if "memory" in parts:
                yield "cold", {"memory_kept": _memory_kept(cluster, *virtual_machines(rig))}
            if "wake" in parts:
                began = power("Stopped")
                eventually(lambda: cluster.status["phase"] == "Stopped", PATIENCE)
                yield "wake", {"stop": time.monotonic() - began}
                yield "wake", comes_up(power("Running"))
            if "reboot" in parts:
                began = timed("annotate", "cluster", "dev", "boatyard.dev/restart=1")
                eventually(lambda: "run" not in cluster.claims()[0]["status"], PATIENCE)
                eventually(lambda: "run" in cluster.claims()[0]["status"], PATIENCE)
                yield "reboot", comes_up(began)
            cluster.delete()
        if "spare" in parts:
            rig.apply(kinds.WARM_POOL, "default", spec={"size": 1})
            eventually(lambda: rig.get(kinds.WARM_POOL, "default")["status"].get("ready"), PATIENCE, every=1)
            yield "spare", comes_up(timed("apply", "-f", EXAMPLE))
            assert rig.events("default", "TookSpare")
