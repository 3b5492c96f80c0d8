"""The dashboard in headless Chromium, with a thousand Clusters whose status is written directly."""

import asyncio
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from boatyard.api import names
from boatyard.api.durations import format_time
from boatyard.kube import kinds
from hack.benchmarks.simulated import cluster, spread
from tests.browser import beside_playwright, chromium, dashboard
from tests.rig import Rig

COUNT = 1000
NAMES = [f"c{number}" for number in range(COUNT)]
REPEATS = 10
UNTIL_PAINTED = """([selector, text]) => new Promise((resolve) => {
  const look = () => requestAnimationFrame(() =>
    document.querySelector(selector)?.textContent === text ? setTimeout(resolve) : look());
  look();
})"""


def measure():
    with tempfile.TemporaryDirectory(prefix="bench-") as directory:
        rig = Rig(Path(directory))
        try:
            rig.up("--driver", "sim", "--no-controller")
            rig.call(_for_all(_make, rig.client))
            with beside_playwright(rig) as moved, chromium() as browser:
                return _measure(moved, browser.new_page(locale="en-US"))
        finally:
            rig.close()


def _measure(rig, page):
    def until(began, selector, text):
        page.evaluate(UNTIL_PAINTED, [selector, text])
        return round(time.monotonic() - began, 3)

    def load():
        page.goto("about:blank")
        began = time.monotonic()
        page.goto(address)
        return until(began, ".tile.good strong", f"{COUNT:,}")

    def update(phase):
        time.sleep(0.2)
        began = time.monotonic()
        rig.call(_set_phase(rig.client, NAMES[0], phase))
        return until(began, "tbody .phase", phase)

    def search(name):
        began = time.monotonic()
        page.fill("#search", name)
        return until(began, "tbody .name", name)

    began = time.monotonic()
    with dashboard(rig, "--url") as address:
        load()
        figures = {
            "command_to_page": round(time.monotonic() - began, 3),
            "load": spread([load() for _ in range(REPEATS)]),
            "update": spread([update(phase) for phase in ["Paused", "Running"] * (REPEATS // 2)]),
            "search": spread([search(name) for name in NAMES[-REPEATS:]]),
        }
        page.fill("#search", "")
        rig.call(_for_all(_set_phase, rig.client, "Stopped"))
        return figures | {"after_burst": until(time.monotonic(), ".tile.off strong", f"{COUNT:,}")}


async def _for_all(work, client, *arguments):
    await asyncio.gather(*(work(client, name, *arguments) for name in NAMES))


async def _set_phase(client, name, phase, **status):
    patch = {"status": {"phase": phase, "power": phase, **status}}
    await client.patch(kinds.CLUSTER, name, "default", patch, subresource="status")


async def _make(client, name):
    """With a claim, an Event and a countdown, as a real one has."""
    body = await client.create(cluster(name))
    due = {"power": "Stopped", "at": format_time(datetime.now(UTC) + timedelta(minutes=30))}
    await _set_phase(client, name, "Running", observedGeneration=1, nodes="1/1", nextTransition=due)
    claim = cluster(names.claim_name(name, 0), labels={names.CLUSTER_LABEL: name})
    spec = {"machineID": name, "identity": name, "host": "local", "index": 0}
    spec |= {"power": "Running", "kubernetesVersion": "1.34.3"}
    await client.create(claim | {"kind": kinds.NODE_CLAIM.name, "spec": spec})
    about = {"apiVersion": body["apiVersion"], "kind": body["kind"], "name": name, "namespace": "default"}
    event = {"apiVersion": "v1", "kind": kinds.EVENT.name, "involvedObject": about, "reason": "Running"}
    await client.create(cluster(name) | event | {"message": "Kubernetes 1.34.3 is running."})
