"""Finds the way into a cluster, or says why there is none."""

from collections.abc import Sequence
from pathlib import Path

from boatyard.api import names
from boatyard.api.cluster import Cluster
from boatyard.api.nodeclaim import NodeClaim
from boatyard.cli import claims, handover, inventory
from boatyard.cli.management import Management
from boatyard.cli.progress import note, steps
from boatyard.cli.shell import Route
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import HOST, Object
from boatyard.sources import programs, versions
from boatyard_drivers.protocol import Power

_PRETEND = "This cluster has the sim driver's pretend machines, so there is nothing in it to reach."


async def one_node(api: Management, name: str, node: str | None) -> Route:
    cluster = await _awake(api, name)
    return await _route(api, cluster, [await claims.find(api, name, node)])


async def kubectl(api: Management, name: str) -> tuple[Path, Object]:
    """The program, and its kubeconfig."""
    cluster = await _awake(api, name, wakes_if_idle=True)
    if cluster.status.driver == "sim":
        note(f"Warning: {_PRETEND}")
    config = await handover.admin_kubeconfig(api, name)
    with steps() as progress:
        return await programs.kubectl(
            await versions.resolve(cluster.status.kubernetes_version), progress
        ), config


async def console(api: Management, name: str, node: str | None) -> str:
    claim = await claims.find(api, name, node)
    host = await api.client.get(HOST, claim.spec.host)
    if host is None:
        raise BoatyardError(f'The Host "{claim.spec.host}" is gone. {api.hint("status", name)} says more.')
    async with inventory.driver_of(api, host) as driver:
        return await driver.console(claim.spec.machine_id)


async def _awake(api: Management, name: str, *, wakes_if_idle: bool = False) -> Cluster:
    cluster = Cluster.model_validate(await api.cluster(name))
    status = cluster.status
    if (
        wakes_if_idle
        and status.schedule.idle_since
        and not status.schedule.hold
        and cluster.spec.power is Power.RUNNING
    ):
        return cluster
    if status.power is not Power.RUNNING or not status.endpoint:
        state = (status.phase or "Pending").lower()
        raise BoatyardError(f'Cluster "{name}" is {state}, not running. Run {api.hint("start", name)} first.')
    return cluster


async def _route(api: Management, cluster: Cluster, nodes: Sequence[NodeClaim]) -> Route:
    if cluster.status.driver == "sim":
        raise BoatyardError(_PRETEND)
    credentials = await api.credentials(cluster.metadata.name)
    return Route(
        endpoint=cluster.status.endpoint or "",
        key=credentials[names.SSH_KEY],
        host_key=credentials[names.SSH_HOST_KEY].strip().partition("\n")[0],
        nodes={claim.node_name: claim.spec.index for claim in nodes},
    )
