"""Which ports of a cluster are published, and where they lead."""

from collections.abc import Iterator, Mapping, Sequence

from boatyard.api import apps, names
from boatyard.api.apps import Origin, PublishedPort
from boatyard.api.cluster import ClusterSpec
from boatyard.api.service import Service

Services = Mapping[tuple[str, str], Service]


def exposed(
    spec: ClusterSpec, services: Services | None, before: Sequence[PublishedPort], *, local: bool
) -> list[PublishedPort]:
    """While the Services cannot be seen, as in sleep, they are taken to be as they were."""
    known, addons = {each.name: each for each in before}, apps.enabled(spec.addons)
    named = [
        PublishedPort(origin=Origin.SPEC, service=each.service, namespace=each.namespace, port=each.port)
        for each in spec.ports or ()
    ]
    if apps.REGISTRY in addons and local:  # It asks for no password, so it is not offered to a network.
        place = {"service": apps.REGISTRY, "namespace": apps.ADDON_NAMESPACE, "port": apps.REGISTRY_PORT}
        named.append(PublishedPort.model_validate({"origin": Origin.ADDON, **place}))
    named = [_aimed(each, services, known.get(each.name)) for each in named]
    if apps.LOAD_BALANCER not in addons:
        return named
    if services is None:
        origins = (Origin.LOAD_BALANCER, Origin.NODE_PORT) if local else (Origin.LOAD_BALANCER,)
        found = [each for each in before if each.origin in origins]
    else:
        found = [each for service in services.values() for each in _by_type(service, local=local)]
    # A newcomer never pushes out a port that is in use.
    admitted = sorted(found, key=lambda each: (each.name not in known, each.name))
    return named + sorted(admitted[: apps.MOST_PORTS - len(named)], key=lambda each: each.name)


def is_restricted(service: Service, *, local: bool) -> bool:
    """The gateway cannot filter clients, and must not let in those whom the Service would keep out."""
    ranges = service.spec.load_balancer_source_ranges
    return bool(ranges) and not local and "0.0.0.0/0" not in map(str.strip, ranges)


def is_published_by_type(service: Service, *, local: bool) -> bool:
    """Charts use NodePorts freely, on the understanding that nodes are private."""
    if service.wants_load_balancer:
        return not is_restricted(service, local=local)
    return local and service.spec.type == "NodePort"


def _aimed(port: PublishedPort, services: Services | None, before: PublishedPort | None) -> PublishedPort:
    if not port.service:
        return port.model_copy(update={"target": names.node_address(0)})
    if services is None:
        return before or port
    service, label = services.get((port.namespace, port.service)), f"{port.namespace}/{port.service}"
    if service is None:
        problem = f"There is no Service {label} yet."
    elif service.address is None:
        problem = f"The Service {label} has no cluster IP."
    elif port.port not in (each.port for each in service.tcp_ports):
        problem = f"The Service {label} has no TCP port {port.port}."
    else:
        return port.model_copy(update={"target": service.address})
    return port.model_copy(update={"message": problem})


def _by_type(service: Service, *, local: bool) -> Iterator[PublishedPort]:
    balanced = service.wants_load_balancer
    if service.address and is_published_by_type(service, local=local):
        for each in service.tcp_ports:
            yield PublishedPort(
                origin=Origin.LOAD_BALANCER if balanced else Origin.NODE_PORT,
                service=service.metadata.name,
                namespace=service.metadata.namespace,
                port=each.port,
                node_port=None if balanced else each.node_port,
                target=service.address,
            )
