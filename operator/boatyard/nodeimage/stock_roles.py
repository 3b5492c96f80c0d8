"""Makes etcd data that holds what every API server writes at its first start, so that a guest's need not.

A throwaway API server has two etcds. The one that is kept never sees an object that names a cluster.
"""

import asyncio
import socket
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from boatyard import pki
from boatyard.api import names
from boatyard.errors import BoatyardError
from boatyard.nodeimage import tools

KEPT = {
    "rbac.authorization.k8s.io": ("clusterroles", "clusterrolebindings", "roles", "rolebindings"),
    "flowcontrol.apiserver.k8s.io": ("flowschemas", "prioritylevelconfigurations"),
    "scheduling.k8s.io": ("priorityclasses",),
}
PATIENCE_SECONDS = 600


async def write(data: Path, kubernetes: Path, etcd: Path) -> None:
    with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
        directory, port = Path(scratch), _free_port()
        (directory / "key").write_text(pki.signing_key())
        async with (
            _running(etcd, _etcd_flags("kept", data), directory),
            _running(etcd, _etcd_flags("rest", directory / "rest"), directory),
            _running(kubernetes / "kube-apiserver", _api_server_flags(port), directory) as server,
        ):
            await _until_ready(server, port)


def _etcd_flags(name: str, data: Path) -> dict[str, object]:
    peer = f"https://{names.node_address(0)}:2380"  # the data remembers it
    return {
        "data-dir": data,
        "listen-client-urls": f"unix://{name}:0",
        "advertise-client-urls": f"unix://{name}:0",
        "listen-peer-urls": f"unix://{name}-peers:0",
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
        "enable-grpc-gateway": "false",
    }


def _api_server_flags(port: int) -> dict[str, object]:
    """It knows no user, so nobody else on this host can add a role."""
    overrides = [f"{group}/{name}#unix://kept:0" for group, resources in KEPT.items() for name in resources]
    return {
        "etcd-servers": "unix://rest:0",
        "etcd-servers-overrides": ",".join(overrides),
        "authorization-mode": "Node,RBAC",
        "advertise-address": names.node_address(0),
        "bind-address": "127.0.0.1",
        "secure-port": port,
        "cert-dir": ".",
        "service-account-issuer": "https://nobody.invalid",
        "service-account-key-file": "key",
        "service-account-signing-key-file": "key",
    }


@asynccontextmanager
async def _running(
    program: Path, flags: Mapping[str, object], directory: Path
) -> AsyncIterator[asyncio.Task[str]]:
    options = [f"--{name}={value}" for name, value in flags.items()]
    task = asyncio.create_task(tools.run(program.name, "env", "-i", program, *options, cwd=directory))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _until_ready(server: asyncio.Task[str], port: int) -> None:
    deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
    async with aiohttp.ClientSession() as session:
        while not server.done() and asyncio.get_running_loop().time() < deadline:
            with suppress(aiohttp.ClientError, TimeoutError):
                async with session.get(f"https://127.0.0.1:{port}/readyz", ssl=False) as reply:
                    if reply.ok:
                        return
            await asyncio.sleep(0.2)
    if server.done():
        server.result()
    raise BoatyardError("The API server that prepares the node image did not become ready. Try again.")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
