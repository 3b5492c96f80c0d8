"""Finds a cluster's Services, and the ports at which they are published."""

import json
import tempfile
from collections.abc import Collection
from pathlib import Path

from boatyard.api import conditions
from boatyard.api.apps import PublishedPort
from boatyard.api.cluster import Cluster
from boatyard.api.service import Service
from boatyard.cli import handover
from boatyard.cli.management import Management
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.connection import connect
from boatyard.kube.kinds import CLUSTER, SERVICE, Object
from boatyard_drivers.protocol import Power

ServiceKey = tuple[str, str]


async def cluster_of(api: Management, name: str) -> Cluster:
    if api.namespace != "default" and not await api.client.get(CLUSTER, name, api.namespace):
        raise BoatyardError(f"{await api.absence(name)} For a Service's namespace, write NAMESPACE/NAME.")
    return Cluster.model_validate(await api.cluster(name))


def url(port: PublishedPort, *, https: bool) -> str:
    return f"{'https' if https or port.port in (443, 8443) else 'http'}://{port.address}:{port.host_port}"


async def rows(api: Management, cluster: Cluster, *, https: bool) -> list[Object]:
    """A sleeping cluster is not woken, so only what it has published is listed."""
    listed: list[tuple[str, str, int, PublishedPort | None]] = [
        (port.namespace if port.service else "", port.service, port.port, port)
        for port in cluster.status.ports or ()
    ]
    if answers(cluster):
        async with await client_of(api, cluster) as client:
            for key, service in (await inside(client)).items():
                numbers = {each.port for each in service.tcp_ports} - published(cluster, key).keys()
                listed += [(*key, number, None) for number in numbers]
    return [
        {
            "namespace": namespace or None,
            "name": name or None,
            "port": number,
            "url": url(port, https=https) if port and port.host_port else None,
            "note": port.message if port else None,
        }
        for namespace, name, number, port in sorted(listed, key=lambda row: row[:3])
    ]


def answers(cluster: Cluster) -> bool:
    status = cluster.status
    return status.power is Power.RUNNING and status.holds(conditions.AVAILABLE) and status.driver != "sim"


def choose(asked: str, keys: Collection[ServiceKey], cure: str) -> ServiceKey:
    """A bare name is `default`'s, or else that of the one namespace which has it."""
    namespace, _, name = asked.rpartition("/")
    if (namespace or "default", name) in keys and name:
        return namespace or "default", name
    matches = sorted(key for key in keys if key[1] == name and name and not namespace)
    if len(matches) > 1:
        raise BoatyardError(f'Which "{name}"? Name one of {", ".join(map("/".join, matches))}.')
    if not matches:
        raise BoatyardError(f'No Service "{asked}" was found. {cure}')
    return matches[0]


def published(cluster: Cluster, key: ServiceKey) -> dict[int, PublishedPort]:
    """By the Service's port. Where one is published twice, the spec's entry comes first, and wins."""
    ports: dict[int, PublishedPort] = {}
    for port in cluster.status.ports or ():
        if (port.namespace, port.service) == key and port.host_port and port.target:
            ports.setdefault(port.port, port)
    return ports


async def inside(client: Client) -> dict[ServiceKey, Service]:
    return {service.key: service for service in map(Service.model_validate, await client.list(SERVICE))}


async def client_of(api: Management, cluster: Cluster) -> Client:
    config = await handover.admin_kubeconfig(api, cluster.metadata.name)
    with tempfile.TemporaryDirectory(prefix="boatyard-") as private:
        (file := Path(private, "kubeconfig")).write_text(json.dumps(config))
        return await connect(file)
