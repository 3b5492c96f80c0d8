"""A thousand simulated clusters on a real API server."""

import asyncio
import os
import signal
import time

import psutil

from boatyard.kube import kinds
from hack.benchmarks.probe import cpu_share
from hack.benchmarks.simulated import cluster, make_ready, sim_rig, writes


def measure():
    with sim_rig() as rig:
        time.sleep(3)
        hundred = _timed(rig, [f"c{number}" for number in range(100)])
    with sim_rig() as rig:
        thousand = _timed(rig, [f"c{number}" for number in range(1000)])
        time.sleep(10)
        controller = psutil.Process(rig.pid("controller"))
        rest = {
            "controller_cpu": round(rig.call(cpu_share([controller], 60)), 4),
            "controller_mb": controller.memory_info().rss >> 20,
        }
        one_more = _timed(rig, ["one-more"])
        restart = _restart(rig)
    with sim_rig() as rig:
        rig.up("--no-controller")
        thousand["api_alone_seconds"] = rig.call(
            _bare_writes(rig.client, round(thousand["writes_per_cluster"]))
        )
    return {
        "hundred": hundred,
        "thousand": thousand,
        "rest": rest,
        "one_more": one_more,
        "restart": restart,
    }


def _timed(rig, names):
    before, began = rig.call(writes(rig.client)), time.monotonic()
    rig.call(make_ready(rig.client, names))
    seconds = round(time.monotonic() - began, 2)
    time.sleep(1)
    return {"seconds": seconds, "writes_per_cluster": (rig.call(writes(rig.client)) - before) / len(names)}


def _restart(rig):
    """Until a Cluster applied at the moment of the kill is Ready. Writes are changes to the settled ones."""

    def versions():
        objects = [
            each for kind in (kinds.CLUSTER, kinds.NODE_CLAIM, kinds.SECRET) for each in rig.list(kind)
        ]
        return {(each["metadata"]["uid"], each["metadata"]["resourceVersion"]) for each in objects}

    before = versions()
    os.kill(rig.pid("controller"), signal.SIGKILL)
    seconds = _timed(rig, ["after-restart"])["seconds"]
    time.sleep(10)
    return {"seconds": seconds, "writes": len(before - versions())}


async def _bare_writes(client, each):
    """As many writes to Clusters as a thousand took, with no controller."""

    async def write(name):
        await client.create(cluster(name))
        for number in range(each - 1):
            status = {"status": {"observedGeneration": number}}
            await client.patch(kinds.CLUSTER, name, "default", status, subresource="status")

    began = time.monotonic()
    await asyncio.gather(*(write(f"c{number}") for number in range(1000)))
    return round(time.monotonic() - began, 2)
