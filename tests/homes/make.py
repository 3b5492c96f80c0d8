"""Makes this version's home. See README.md."""

import base64
import json
import lzma
import os
import socket
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import yaml

from boatyard import paths
from boatyard.controllers.cluster.kubeconfig import EXPIRES
from boatyard.kube import kinds
from tests.rig import Handle, Rig, eventually

HERE = Path(__file__).parent
LONG_AGO = "2020-01-01T00:00:00+00:00"
LEFT_OUT = ("*.lock", "*.sock", "*.log", "logs", "kubeconfig", "pki", "bin", "etcd-*:0", "*.tmp")


def facts(cluster):
    """What must be the same whenever the home is opened."""
    authority = yaml.safe_load(cluster.kubeconfig())["clusters"][0]["cluster"]["certificate-authority-data"]
    return {
        "machines": cluster.machine_ids(),
        "authority": base64.b64decode(authority).decode(),
        **{name: cluster.status[name] for name in ("identity", "power", "nodes", "kubernetesVersion")},
    }


def furnish(rig):
    rig.up("--driver", "sim").boatyard("config", "set", "cpus", "3")
    running = Handle(rig, "default", "running").apply({"nodePools": [{"name": "workers"}]}).ready(nodes="2/2")
    stopped = Handle(rig, "default", "stopped").apply().ready().change(power="Stopped").ready("Stopped")
    rig.apply(kinds.NAMESPACE, "team")
    hard = {"boatyard.dev/cpu": "2", "boatyard.dev/memory": "2Gi"}
    rig.apply(kinds.RESOURCE_QUOTA, "machines", "team", spec={"hard": hard})
    bounds = {"minCpu": "2", "maxCpu": "8", "minMemory": "2Gi", "maxMemory": "16Gi"}
    rig.apply(kinds.QUOTA_AUTOSCALER, "machines", "team", spec={"resourceQuota": "machines", **bounds})
    rig.up("--spares", "1")
    eventually(lambda: rig.get(kinds.WARM_POOL, "default")["status"].get("ready") == 1)
    return {
        each.name: {"facts": facts(each), "endpoint": each.status["endpoint"]} for each in (running, stopped)
    }


def expire_certificates(rig, names):
    rig.boatyard("down")
    rig.up("--no-controller")
    for name in names:
        rig.patch(
            kinds.SECRET, f"{name}-kubeconfig", "default", {"metadata": {"annotations": {EXPIRES: LONG_AGO}}}
        )
    for claim in rig.list(kinds.NODE_CLAIM, "default"):
        expired = {"status": {"certificatesExpire": LONG_AGO}}
        rig.patch(kinds.NODE_CLAIM, claim["metadata"]["name"], "default", expired, subresource="status")
    rig.boatyard("down")


def pack(rig):
    for route in (rig.home / "routes").iterdir():
        route.write_text(route.read_text().replace(str(rig.home), "/old").replace(str(paths.cache()), "/old"))
    options = ["--sparse", "--hole-detection=raw", "--owner=0", "--group=0", "--numeric-owner", "--sort=name"]
    command = ["tar", "-c", *options, *(f"--exclude={each}" for each in LEFT_OUT), "facts.json", "home"]
    archive = subprocess.run(command, cwd=rig.directory, check=True, stdout=subprocess.PIPE).stdout
    for private in (rig.directory, paths.cache(), HERE.parents[1], sys.prefix, socket.gethostname() + "-"):
        assert os.fsencode(private) not in archive, private
    return lzma.compress(archive, preset=9 | lzma.PRESET_EXTREME)


def main():
    with tempfile.TemporaryDirectory() as directory:
        # Otherwise the Lease would name this computer, and the Host this user's home.
        rig = Rig(Path(directory), replica="fixture", cache=str(paths.cache()))
        rig.environment["HOME"] = "/"
        try:
            clusters = furnish(rig)
            expire_certificates(rig, clusters)
        finally:
            rig.close()
        (rig.directory / "facts.json").write_text(json.dumps(clusters, indent=1))
        (HERE / f"{metadata.version('boatyard')}-test-keys-only.tar.xz").write_bytes(pack(rig))


if __name__ == "__main__":
    main()
