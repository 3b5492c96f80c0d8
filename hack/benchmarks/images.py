"""`image load`, beside ssh piping the same bytes into the same guest."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from boatyard import paths
from boatyard.cli import entering, management, shell
from boatyard.cli.images.calls import SSH_OPTIONS
from boatyard.cli.options import Target
from boatyard.nodeimage.archives import write_container_image, write_tar
from tests.e2e.real import RealCluster, real_rig

SIZES = {"10mb": 10, "1gb": 1000}
IMAGE = "example.test/benchmark:1"


def measure():
    # Not the temporary directory, which may be in memory.
    with (
        tempfile.TemporaryDirectory(prefix="bench-", dir=paths.cache()) as directory,
        real_rig(Path(directory)) as rig,
    ):
        return figures(RealCluster(rig).apply().ready())


def figures(cluster, sizes=SIZES):
    """Seconds, for each size in megabytes. `ssh`, `ssh_alike` and `transfer` leave out logging in."""
    with mock.patch.dict(os.environ, cluster.rig.environment):
        route = management.run(Target(), entering.one_node, cluster.name, None)
    found = {}
    for label, megabytes in sizes.items():
        archive = _archive(cluster.rig.directory, megabytes)
        seconds = {
            "ssh": _pipe(route, archive, "cat >/dev/null", ["-T"]),
            "ssh_alike": _pipe(route, archive, "cat >/var/tmp/piped; rm /var/tmp/piped", SSH_OPTIONS),
            **_load(cluster, archive),
            "again": _load(cluster, archive)["whole"],
        }
        found[label] = {name: round(value, 2) for name, value in seconds.items()}
        cluster.boatyard("image", "rm", IMAGE)
        archive.unlink()
    return found


def _archive(directory, megabytes):
    """Of one layer, which nothing can compress."""
    data, layer = directory / "data", directory / "layer.tar"
    with data.open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
    write_tar(layer, {"data": data})
    data.unlink()
    archive = write_container_image(directory / "benchmark.tar", [IMAGE], [layer], ["/data"])
    layer.unlink()
    return archive


def _pipe(route, archive, command, options):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with shell.ssh(route, "control-plane", f"echo; {command}", options, **streams) as ssh:
        ssh.stdout.readline()
        began = time.monotonic()
        with ssh.stdin:
            subprocess.run(["cat", archive], stdout=ssh.stdin, check=True)
    assert ssh.returncode == 0
    return time.monotonic() - began


def _load(cluster, archive):
    """The command says Sending before the first byte, and Unpacking once the guest has stored the last."""
    command = [sys.executable, "-m", "boatyard", "image", "load", archive, "-p", cluster.name]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    began = time.monotonic()
    with subprocess.Popen(command, env=cluster.rig.environment, **streams) as load:
        said = [(time.monotonic(), line) for line in load.stderr]
    ended = time.monotonic()
    assert load.returncode == 0, said
    sending, unpacking = (
        next((at for at, line in said if word in line), ended) for word in ("Sending", "Unpacking")
    )
    return {"transfer": unpacking - sending, "unpack": ended - unpacking, "whole": ended - began}
