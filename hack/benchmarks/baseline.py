"""Boot, then stock kubeadm: the same image, driver, size and accelerator as Boatyard's own clusters."""

import asyncio
import io
import json
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import yaml

from boatyard import paths
from boatyard.api.cluster import ControlPlane
from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard.bootstrap.protocol import Guest
from boatyard.bootstrap.ssh import log_in
from boatyard_drivers.protocol import API_PORT, DriverSettings, MachineRequest
from boatyard_drivers.registry import open_driver
from hack.benchmarks import probe
from tests.contract.machines import qemus

# The images have local names, their kube-proxy has nft only, this CoreDNS predates `cache { disable }`,
# and a cluster needs a pod network and a node that takes pods. Nothing else differs from the defaults.
INIT = r"""
cat >/tmp/kubeadm.yaml
kubeadm init --config /tmp/kubeadm.yaml
export KUBECONFIG=/etc/kubernetes/admin.conf
kubectl -n kube-system get configmap coredns -o json |
  sed -E 's/cache 30 \{[^}]*\}/cache 30/' | kubectl replace -f -
"""
CNI = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
}
AWAIT_KEYS = "until [ -s /etc/kubernetes/admin.conf -a -s /etc/kubernetes/scheduler.conf ]; do sleep 1; done"


def _configuration(manifest):
    kubeadm = "kubeadm.k8s.io/v1beta4"
    tag = {name: image.rpartition(":")[2] for name, image in manifest["images"].items()}
    return [
        {"apiVersion": kubeadm, "kind": "InitConfiguration", "nodeRegistration": {"taints": []}},
        {
            "apiVersion": kubeadm,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": manifest["kubernetesVersion"],
            "imageRepository": manifest["imageRepository"],
            "etcd": {"local": {"imageTag": tag["etcd"]}},
            "dns": {"imageTag": tag["coredns"]},
        },
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "mode": "nftables",
        },
    ]


class Baseline:
    def __init__(self, directory, image):
        self.image, self.kubeconfig = image, directory / "baseline.kubeconfig"
        self.settings = DriverSettings(directory=directory / "baseline", images=paths.images(), options={})
        self.driver = open_driver("qemu", self.settings)
        self.keys = ClusterKeys.generate("baseline")

    async def measure(self, parts):
        began = time.monotonic()
        async with self._machine("control-plane") as shell:
            config = io.BytesIO(yaml.safe_dump_all(_configuration(self.image.manifest)).encode())
            init = asyncio.create_task(shell.run("bash", "-ec", INIT, stdin=config))
            port = await self._borrow_credentials(shell)
            timed = probe.api_and_dns(self.kubeconfig, self.image.manifest["images"]["pause"], began)
            figures, _ = await asyncio.gather(timed, init)
            if "idle" in parts:
                figures["idle_cpu"] = await probe.idle_cpu(*qemus("control-plane"))
            if "worker" in parts:
                figures["worker"] = await self._join(shell, port)
        await self.driver.close()
        return figures

    async def _borrow_credentials(self, shell):
        """super-admin.conf works as soon as the API listens, well before kubeadm has finished."""
        config = yaml.safe_load(
            await shell.run("bash", "-c", f"{AWAIT_KEYS}; cat /etc/kubernetes/super-admin.conf")
        )
        with await self.driver.connect("control-plane", API_PORT) as stream:
            port = stream.getpeername()[1]
        config["clusters"][0]["cluster"] |= {
            "server": f"https://127.0.0.1:{port}",
            "tls-server-name": "kubernetes",
        }
        self.kubeconfig.write_text(yaml.safe_dump(config))
        return port

    async def _join(self, control_plane, port):
        """Both guests are 10.0.2.15, so the worker sends that address's API port to the forwarded one."""
        join = await control_plane.run("kubeadm", "token", "create", "--print-join-command")
        detour = (
            "nft 'add table ip detour; add chain ip detour out { type nat hook output priority -150; }; "
            f"add rule ip detour out ip daddr 10.0.2.15 tcp dport {API_PORT} dnat to 10.0.2.2:{port}'"
        )
        self.driver = open_driver("qemu", replace(self.settings, allowed_ports=(port,)))
        began = time.monotonic()
        async with self._machine("worker") as shell:
            await asyncio.gather(
                shell.run("bash", "-ec", f"{detour}; {join}"), probe.ready_nodes(self.kubeconfig, 2)
            )
            return time.monotonic() - began

    @asynccontextmanager
    async def _machine(self, name):
        seed = {
            "/etc/ssh/ssh_host_ed25519_key": self.keys.ssh_host,
            "/root/.ssh/authorized_keys": ssh_public_half(self.keys.ssh_client) + "\n",
            "/etc/hostname": f"{name}\n",
            "/etc/cni/net.d/10-pods.conf": json.dumps(CNI),
        }
        marks = {"id": name, "installation": "bench", "cluster": "baseline"}
        try:
            await self.driver.create(
                MachineRequest(**marks, size=ControlPlane().size, image=self.image.digest, seed=seed)
            )
            async with log_in(Guest(self.driver, name), self.keys) as shell:
                yield shell
        finally:
            await self.driver.destroy(name)
