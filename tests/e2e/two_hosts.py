"""A cluster on two Hosts that share only a cable. It needs a network namespace that it may change."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.contract.libvirtd import libvirtd
from tests.e2e import workloads
from tests.e2e.real import ON_CONTROL_PLANE, ON_WORKER, RealCluster, real_rig
from tests.e2e.sites import on_libvirt, on_qemu

NEAR, FAR = "192.0.2.1", "192.0.2.2"
# The first Host has the more room, but not enough for both machines.
ROOM = {"capacity": {"memory": "2560Mi"}}, {"capacity": {"memory": "1Gi"}}
POOL = {"name": "workers", "cpus": 1, "memory": "1Gi"}


@contextmanager
def second_namespace():
    """Yields the command that runs another in it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], **pipes) as holder:
        holder.stdout.readline()
        entering = ("nsenter", f"--net=/proc/{holder.pid}/ns/net")
        cable = f"link add cable type veth peer name cable netns {holder.pid}"
        for way, first, address in (((), cable, NEAR), (entering, "", FAR)):
            steps = [first, f"address add {address}/24 dev cable", "link set cable up", "link set lo up"]
            subprocess.run([*way, "/sbin/ip", "-batch", "-"], input="\n".join(steps), text=True, check=True)
        yield entering


def namespace(process):
    return Path(f"/proc/{process.pid}/ns/net").readlink()


def talk_across_hosts(cluster):
    for caller, server in (("near", "far"), ("far", "near")):
        cluster.serves(caller, server)
        cluster.prints(caller, f"timeout 60 wget -qO- http://{server}/large | busybox wc -c", str(1 << 20))


def span(rig, near, far):
    near.register(rig, "local", address=NEAR, **ROOM[0])
    far.register(rig, "far", address=FAR, **ROOM[1])
    cluster = RealCluster(rig).apply({"nodePools": [POOL]}).ready(nodes="2/2").load_busybox()
    placed = [(each["status"]["host"], each["status"]["meshEndpoint"]) for each in cluster.claims()]
    assert [(host, endpoint.split(":")[0]) for host, endpoint in placed] == [("local", NEAR), ("far", FAR)]
    assert len({namespace(process) for process in (*near.running(), *far.running())}) == 2

    large = f"busybox head -c {1 << 20} /dev/urandom >/tmp/large"
    cluster.deploy(
        workloads.server("near", large, **ON_CONTROL_PLANE), workloads.server("far", large, **ON_WORKER)
    )
    talk_across_hosts(cluster)
    cluster.boatyard("stop")
    assert near.running() == far.running() == []
    cluster.boatyard("start")
    talk_across_hosts(cluster)
    cluster.delete()
    assert near.leftovers() == far.leftovers() == []


if __name__ == "__main__":
    with (
        second_namespace() as entering,
        libvirtd(FAR, entering) as server,
        real_rig(Path(sys.argv[1])) as rig,
    ):
        span(rig, on_qemu(rig), on_libvirt(server, remote=True))
