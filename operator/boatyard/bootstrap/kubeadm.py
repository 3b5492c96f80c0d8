"""The real Bootstrapper. It leaves what `kubeadm init` or `join` would, but does their work on the host."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from pathlib import Path

from boatyard import pki
from boatyard.api.mounts import Mount
from boatyard.bootstrap import (
    bundles,
    components,
    first_pods,
    images,
    network,
    nodes,
    published,
    pulls,
    tokens,
)
from boatyard.bootstrap.admin import admin_client, until_ready
from boatyard.bootstrap.boots import Boots
from boatyard.bootstrap.changes import change, is_settled
from boatyard.bootstrap.files import archive
from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard.bootstrap.mounts import set_mounts
from boatyard.bootstrap.protocol import Guest, NodePlan, Peer, Progress, PullSettings
from boatyard.bootstrap.script import Refused, ask, call, describe
from boatyard.bootstrap.ssh import Shell, log_in
from boatyard.bootstrap.together import together
from boatyard.errors import NeedsPerson
from boatyard.kube.client import Client
from boatyard.kube.kinds import Object
from boatyard.nodeimage import store
from boatyard.tasks import spawn

CLOCK_TOLERANCE_SECONDS = 1
LONG_SLEEP_SECONDS = 120
"""The shortest-lived projected token is renewed this long before it expires."""


class KubeadmBootstrapper:
    def __init__(self, keys: ClusterKeys, control_plane: Guest, boots: Boots) -> None:
        self._keys = keys
        self._control_plane = control_plane
        self._boots = boots

    def seed(self, node: NodePlan) -> Mapping[str, str]:
        return {
            "/etc/ssh/ssh_host_ed25519_key": self._keys.ssh_host,
            "/root/.ssh/authorized_keys": ssh_public_half(self._keys.ssh_client) + "\n",
            "/etc/hostname": node.name + "\n",
        }

    async def install(self, node: NodePlan, peers: Sequence[Peer], progress: Progress) -> None:
        progress("Booting the machine")
        async with self._client() as client:
            if node.index:
                await until_ready(client)
                await nodes.register(client, node)
            async with self._log_in(node) as shell:
                image = await describe(shell)
                progress("Joining the cluster" if node.index else "Starting the control plane")
                groups = {
                    "identity": bundles.identity(self._keys, node),
                    "fixed": bundles.fixed(self._keys, node, peers),
                    "settings": bundles.settings(self._keys, node, image),
                }
                fingerprint = bundles.fingerprint(node, image["kubernetesVersion"])
                await call(shell, "install_node", fingerprint, bundles.etcd_data(node), stdin=archive(groups))
                healthy = call(shell, "await_health", *bundles.health_checks(node, components.KUBE_PROXY))
                await (
                    healthy if node.index else together(self._furnish(client, node, image, progress), healthy)
                )

    async def _furnish(self, client: Client, node: NodePlan, image: Object, progress: Progress) -> None:
        initial = published.initial_objects(self._keys, image)
        current = published.settings_objects(self._keys, node.settings, image)
        await until_ready(client)
        progress("Starting the network and DNS")
        await nodes.register(client, node)
        await first_pods.start(client, node.name, [*current, *initial])
        await published.publish(client, create=initial, apply=current)

    async def resume(self, node: NodePlan, clock_moved: int | None = None) -> None:
        if clock_moved is None:
            clock_moved = await self._set_clock(node)
        if clock_moved > LONG_SLEEP_SECONDS:
            spawn(tokens.refresh_pod_tokens(self._keys, self._control_plane, node.name))

    async def set_peers(self, node: NodePlan, peers: Sequence[Peer]) -> None:
        async with self._log_in(node) as shell:
            await call(
                shell, "set_peers", stdin=archive({"peers": network.peer_files(self._keys, node, peers)})
            )

    async def set_mounts(self, node: NodePlan, mounts: Sequence[Mount]) -> None:
        async with self._log_in(node) as shell:
            await set_mounts(shell, mounts)

    async def set_pulls(self, node: NodePlan, settings: PullSettings) -> None:
        async with self._log_in(node) as shell:
            await pulls.apply(shell, settings)

    async def load_images(self, node: NodePlan, archives: Sequence[Path]) -> None:
        async with self._log_in(node) as shell:
            await images.load(shell, *archives, replace=False)

    async def copy_images(self, node: NodePlan) -> None:
        async with log_in(self._control_plane, self._keys) as shell:
            await images.share(shell, self._keys, node)

    async def renew_certificates(self, node: NodePlan) -> datetime:
        expiry = datetime.now(UTC).replace(microsecond=0) + pki.LIFETIME
        files = bundles.identity(self._keys, node)
        async with self._log_in(node) as shell:
            await call(shell, "renew_certificates", stdin=archive({"identity": files}))
            await call(shell, "await_health", *bundles.health_checks(node))
        return expiry

    async def configure(self, node: NodePlan) -> None:
        async with self._log_in(node) as shell, self._client() as client:
            image = await describe(shell)
            if await is_settled(shell, node, image["kubernetesVersion"]):
                return
            try:
                await change(shell, client, self._keys, node, image, "configure")
            except Refused as error:
                message = f"{error}\nNode {node.name} has its earlier settings again."
                raise NeedsPerson("SettingsRefused", message) from error

    async def upgrade(self, node: NodePlan, progress: Progress) -> None:
        version = node.release.version
        async with self._log_in(node) as shell, self._client() as client:
            if await is_settled(shell, node, version):
                return
            image = await store.ensure(version, progress)
            progress(f"Copying Kubernetes {version} to {node.name}")
            with (image.path / "kubernetes.tar").open("rb") as release:
                await shell.run("boatyard-unpack", stdin=release)
            progress(f"Restarting {node.name} on Kubernetes {version}")
            try:
                await change(shell, client, self._keys, node, image.manifest, "upgrade", version)
            except Refused as error:
                raise NeedsPerson(
                    "UpgradeFailed",
                    f"Node {node.name} cannot run Kubernetes {version} and is as it was: {error.cause}\n"
                    "Remove any extraArgs or featureGates that this names, or "
                    + (
                        "delete its NodeClaim to replace it." if node.index else "set kubernetesVersion back."
                    ),
                ) from error

    async def _set_clock(self, node: NodePlan) -> int:
        async with self._log_in(node) as shell:
            asked = time.monotonic()
            skew, boot_id = await ask(shell, _skew_and_boot, "resume")
            # The time was out of date by the time a slow guest set it.
            if time.monotonic() - asked > CLOCK_TOLERANCE_SECONDS:
                await call(shell, "resume")
        self._boots.record(node.provider_id, boot_id)
        return skew

    def _log_in(self, node: NodePlan) -> AbstractAsyncContextManager[Shell]:
        return log_in(node.guest, self._keys)

    def _client(self) -> Client:
        return admin_client(self._keys, self._control_plane)


def _skew_and_boot(line: str) -> tuple[int, str]:
    skew, boot_id = line[:100].split()
    return int(skew), boot_id
