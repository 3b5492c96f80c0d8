"""What the status of each LoadBalancer Service should say."""

from collections.abc import Sequence
from datetime import datetime

from boatyard.api import names
from boatyard.api.apps import MOST_PORTS, Origin, PublishedPort
from boatyard.api.durations import format_time
from boatyard.api.service import Service
from boatyard.policy.exposure import Services, is_restricted

CONDITION = f"{names.GROUP}/Published"
"""Only a Service that has it is ever cleared, so another load balancer's are left alone."""
Patch = dict[str, object]


def patches(
    services: Services, published: Sequence[PublishedPort], *, on: bool, local: bool, now: datetime
) -> dict[tuple[str, str], Patch]:
    """For those whose status is not yet right."""
    due: dict[tuple[str, str], Patch] = {}
    for key, service in services.items():
        ours = [each for each in service.status.conditions if each.get("type") == CONDITION]
        others = [each for each in service.status.conditions if each not in ours]
        if on and service.wants_load_balancer:
            ports = [
                port
                for port in published
                if (port.origin, port.namespace, port.service) == (Origin.LOAD_BALANCER, *key)
                and port.host_port
            ]
            ingress, message = _ingress(ports), _message(service, ports, local=local)
            said = service.status.load_balancer.get("ingress"), [each.get("message") for each in ours]
            if said != (ingress, [message]):
                condition = {
                    "type": CONDITION,
                    "status": str(bool(ports)),
                    "reason": "Published" if ports else "NotPublished",
                    "message": message,
                    "lastTransitionTime": format_time(now.replace(microsecond=0)),
                }
                due[key] = {"loadBalancer": {"ingress": ingress}, "conditions": [*others, condition]}
        elif ours:
            due[key] = {"loadBalancer": {"ingress": None}, "conditions": others or None}
    return due


def _ingress(ports: Sequence[PublishedPort]) -> list[Patch] | None:
    """Without Proxy mode, kube-proxy would claim the address inside the cluster too."""
    numbers = [{"port": port.host_port, "protocol": "TCP"} for port in ports]
    return [{"ip": ports[0].address, "ipMode": "Proxy", "ports": numbers}] if ports else None


def _message(service: Service, ports: Sequence[PublishedPort], *, local: bool) -> str:
    if is_restricted(service, local=local):
        return "Boatyard cannot enforce loadBalancerSourceRanges. Remove them to have this published."
    sentences = [f"Port {port.port} is at {port.address}:{port.host_port}." for port in ports]
    sentences += [port.message for port in ports if port.message]
    if len(service.tcp_ports) < len(service.spec.ports):
        sentences.append("Only TCP is carried.")
    if len(ports) < len(service.tcp_ports):
        sentences.append(f"Not every port is published: a cluster can have {MOST_PORTS}.")
    return " ".join(sentences)
