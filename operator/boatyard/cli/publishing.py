"""Has a Service published, and waits until it can be reached."""

from urllib.parse import urlsplit

from boatyard.api import apps
from boatyard.api.apps import PublishedPort
from boatyard.api.cluster import Cluster
from boatyard.api.service import Service
from boatyard.cli import edits, services
from boatyard.cli.management import Management
from boatyard.cli.options import Patience
from boatyard.cli.progress import note
from boatyard.cli.waiting import waiting
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.kinds import ENDPOINT_SLICE, Object
from boatyard.policy import addresses, exposure


async def reach(api: Management, cluster: Cluster, asked: str, patience: Patience) -> list[PublishedPort]:
    name = cluster.metadata.name
    if cluster.status.driver == "sim":
        raise BoatyardError(f'Cluster "{name}" is simulated, so it has no Services.')
    if not services.answers(cluster):
        return _while_asleep(api, cluster, asked)
    async with await services.client_of(api, cluster) as client:
        found = await services.inside(client)
        key = services.choose(asked, found, f"{api.hint('service list', name)} shows those it has.")
        edited = await _ask_for(api, cluster, found[key])
        numbers = [each.port for each in found[key].tcp_ports]
        async with waiting(api, patience, f"See `kubectl describe service -n {' '.join(key)}`.") as wait:
            wait.progress("Waiting for a port")
            latest = await wait.cluster(edited, lambda now: services.published(now, key).keys() >= {*numbers})
            wait.progress("Waiting for a ready pod")
            await _until_served(client, found[key])
    published = services.published(Cluster.model_validate(latest), key)
    return [published[number] for number in numbers]


def _while_asleep(api: Management, cluster: Cluster, asked: str) -> list[PublishedPort]:
    name = cluster.metadata.name
    keys = {(port.namespace, port.service) for port in cluster.status.ports or ()}
    state = f'Cluster "{name}" is not running. {api.hint("start", name)} starts it.'
    key = services.choose(asked, [key for key in keys if services.published(cluster, key)], state)
    if not cluster.status.schedule.idle_since:
        note(state)
    return list(services.published(cluster, key).values())


async def _ask_for(api: Management, cluster: Cluster, service: Service) -> Object:
    """Returns the Cluster."""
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
        return await api.cluster(cluster.metadata.name)

    def with_its_ports(body: Object) -> Object:
        listed = body["spec"].get("ports", [])
        have = {each["port"] for each in listed if (each["namespace"], each["service"]) == service.key}
        have.update(services.published(cluster, service.key))
        numbers = {each.port for each in service.tcp_ports} - have
        new = [{"service": name, "namespace": namespace, "port": number} for number in sorted(numbers)]
        return {"spec": {"ports": listed + new}} if new else {}

    edited = await edits.edit(api, cluster.metadata.name, with_its_ports)
    if edited["metadata"]["generation"] != cluster.metadata.generation:
        note(f"Added {label} to the Cluster's spec.ports.")
    return edited


async def _until_served(client: Client, service: Service) -> None:
    namespace, name = service.key
    async for slices in client.follow(ENDPOINT_SLICE, namespace, labels=f"kubernetes.io/service-name={name}"):
        endpoints = (end for each in slices.values() for end in each.get("endpoints") or ())
        if any(end.get("conditions", {}).get("ready", True) for end in endpoints):
            return
