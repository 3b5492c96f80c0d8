"""Finds a cluster's Services, and the ports at which they are published."""

import asyncio
import json
import tempfile
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from boatyard.api import apps
from boatyard.api.apps import PublishedPort
from boatyard.api.cluster import Cluster
from boatyard.api.service import Service
from boatyard.cli import edits, handover, output
from boatyard.cli.management import Management
from boatyard.cli.progress import note, steps
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.connection import connect
from boatyard.kube.kinds import CLUSTER, ENDPOINT_SLICE, SERVICE, Object
from boatyard.policy import addresses, exposure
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
    published = cluster.status.ports or []
    listed: list[tuple[str, str, int, PublishedPort | None]] = [
        (port.namespace if port.service else "", port.service, port.port, port) for port in published
    ]
    if _answers(cluster):
        async with await _client(api, cluster) as client:
            for key, service in (await _services(client)).items():
                numbers = {each.port for each in service.tcp_ports} - _published(cluster, key).keys()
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


async def reach(api: Management, cluster: Cluster, asked: str, limit: timedelta) -> list[PublishedPort]:
    name = cluster.metadata.name
    if cluster.status.driver == "sim":
        raise BoatyardError(f'Cluster "{name}" is simulated, so it has no Services.')
    if not _answers(cluster):
        keys = {(port.namespace, port.service) for port in cluster.status.ports or () if port.target}
        state = f'Cluster "{name}" is not running. {api.hint("start", name)} starts it.'
        ports = _published(cluster, _choose(asked, keys, state))
        if not cluster.status.schedule.idle_since:
            note(state)
        return list(ports.values())
    async with await _client(api, cluster) as client:
        services = await _services(client)
        service = services[_choose(asked, services, f"{api.hint('service list', name)} shows those it has.")]
        await _ask_for(api, cluster, service)
        with steps() as progress:
            try:
                async with asyncio.timeout(limit.total_seconds()):
                    progress(step := "Waiting for a port")
                    published = await _until_published(api, cluster, service)
                    progress(step := "Waiting for a ready pod")
                    await _until_served(client, service)
            except TimeoutError:
                namespace, service_name = service.key
                cure = f"See `kubectl describe service -n {namespace} {service_name}`."
                raise BoatyardError(f"Not done after {output.span(limit)} ({step}). {cure}") from None
    return published


def _answers(cluster: Cluster) -> bool:
    status = cluster.status
    return status.power is Power.RUNNING and status.holds("Available") and status.driver != "sim"


def _choose(asked: str, keys: Collection[ServiceKey], cure: str) -> ServiceKey:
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


def _published(cluster: Cluster, key: ServiceKey) -> dict[int, PublishedPort]:
    """By the Service's port. Where one is published twice, the spec's entry comes first, and wins."""
    ports: dict[int, PublishedPort] = {}
    for port in cluster.status.ports or ():
        if (port.namespace, port.service) == key and port.host_port and port.target:
            ports.setdefault(port.port, port)
    return ports


async def _ask_for(api: Management, cluster: Cluster, service: Service) -> None:
    (namespace, name), label = service.key, "/".join(service.key)
    if not service.address or not service.tcp_ports:
        raise BoatyardError(f"The Service {label} cannot be published: it needs a cluster IP and a TCP port.")
    local = addresses.is_local(urlsplit(cluster.status.endpoint or "").hostname or "")
    if service.wants_load_balancer and exposure.is_restricted(service, local=local):
        raise BoatyardError(
            f"The gateway cannot enforce the loadBalancerSourceRanges of {label}. Remove them."
        )
    by_type = exposure.is_published_by_type(service, local=local)
    if by_type and apps.LOAD_BALANCER in apps.enabled(cluster.spec.addons):
        return

    def with_its_ports(body: Object) -> Object:
        listed = body["spec"].get("ports", [])
        have = {each["port"] for each in listed if (each["namespace"], each["service"]) == service.key}
        numbers = {each.port for each in service.tcp_ports} - have - _published(cluster, service.key).keys()
        new = [{"service": name, "namespace": namespace, "port": number} for number in sorted(numbers)]
        return {"spec": {"ports": listed + new}} if new else {}

    edited = await edits.edit(api, cluster.metadata.name, with_its_ports)
    if edited["metadata"]["generation"] != cluster.metadata.generation:
        note(f"Added {label} to the Cluster's spec.ports.")


async def _until_published(api: Management, cluster: Cluster, service: Service) -> list[PublishedPort]:
    fields = f"metadata.name={cluster.metadata.name}"
    async for found in api.client.follow(CLUSTER, api.namespace, fields=fields):
        if cluster.metadata.uid not in found:
            break
        published = _published(Cluster.model_validate(found[cluster.metadata.uid]), service.key)
        if all(each.port in published for each in service.tcp_ports):
            return [published[each.port] for each in service.tcp_ports]
    raise BoatyardError(f'Cluster "{cluster.metadata.name}" was deleted meanwhile.')


async def _until_served(client: Client, service: Service) -> None:
    namespace, name = service.key
    async for slices in client.follow(ENDPOINT_SLICE, namespace, labels=f"kubernetes.io/service-name={name}"):
        endpoints = (end for each in slices.values() for end in each.get("endpoints") or ())
        if any(end.get("conditions", {}).get("ready", True) for end in endpoints):
            return


async def _services(client: Client) -> dict[ServiceKey, Service]:
    return {service.key: service for service in map(Service.model_validate, await client.list(SERVICE))}


async def _client(api: Management, cluster: Cluster) -> Client:
    config = await handover.admin_kubeconfig(api, cluster.metadata.name)
    with tempfile.TemporaryDirectory(prefix="boatyard-") as private:
        (file := Path(private, "kubeconfig")).write_text(json.dumps(config))
        return await connect(file)
