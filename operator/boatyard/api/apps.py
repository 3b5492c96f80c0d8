"""What a Cluster asks to have inside it, and to have reachable from outside."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from boatyard.api.base import (
    DNS_LABEL,
    Label,
    Message,
    Model,
    ObjectName,
    PortNumber,
    Token,
    keyed_by,
    rule,
    rules,
)

STORAGE, LOAD_BALANCER, REGISTRY, INGRESS = "storage", "load-balancer", "registry", "ingress"
ADDONS = {
    INGRESS: "Traefik, as the default IngressClass",
    LOAD_BALANCER: "Addresses on the host for LoadBalancer and NodePort Services",
    "metrics-server": "The metrics behind kubectl top and pod autoscalers",
    REGISTRY: "An image registry, at localhost:5000 on every node",
    STORAGE: "The default StorageClass, standard",
}
ON_BY_DEFAULT = frozenset({LOAD_BALANCER, STORAGE})
LEFT_BEHIND = {
    REGISTRY: "The registry's images are kept, in /var/lib/boatyard/registry on the control plane.",
    STORAGE: "Volumes that exist are kept, until their claims are deleted.",
}
ADDON_NAMESPACE = "kube-system"
REGISTRY_PORT = 5000
MOST_PORTS = 100

Address = Annotated[str, Field(max_length=45)]


class Port(Model):
    """A TCP port of the cluster that gets one at the gateway's address."""

    service: Annotated[str, Field(max_length=63, pattern=f"{DNS_LABEL}|^$")] = ""
    """A Service of any type. Without one, the port is the control plane node's: a nodePort or a hostPort."""
    namespace: Label = "default"
    """The Service's, inside the cluster."""
    port: PortNumber
    """The Service's port, or the node's."""
    host_port: PortNumber | None = None
    """The port at the gateway. If not given, a free one is chosen, and kept."""


class Manifest(Model):
    config_map: ObjectName
    """In the Cluster's namespace. Each of its keys holds YAML or JSON."""


Ports = Annotated[
    list[Port],
    Field(
        max_length=32,
        json_schema_extra=keyed_by("service", "namespace", "port")
        | rules(
            rule(
                """self.all(one, !has(one.hostPort)
                    || self.exists_one(other, has(other.hostPort) && other.hostPort == one.hostPort))""",
                "a hostPort can be given only once",
            )
        ),
    ),
]
Addons = Annotated[
    dict[str, bool],
    Field(
        max_length=16,
        json_schema_extra=rules(
            rule(f"self.all(name, name in {list(ADDONS)})", f"the add-ons are {', '.join(ADDONS)}")
        ),
    ),
]
Manifests = Annotated[list[Manifest], Field(max_length=16, json_schema_extra=keyed_by("configMap"))]


def enabled(addons: Mapping[str, bool] | None) -> list[str]:
    return [name for name in ADDONS if (addons or {}).get(name, name in ON_BY_DEFAULT)]


class Origin(StrEnum):
    SPEC = "Spec"
    ADDON = "Addon"
    LOAD_BALANCER = "LoadBalancer"
    NODE_PORT = "NodePort"


class PublishedPort(Model):
    origin: Origin
    """Why it is published: spec.ports, an add-on, or the Service's type."""
    service: Token = ""
    namespace: Token
    port: int
    node_port: int | None = None
    target: Address | None = None
    """Where it leads, inside the cluster. Without this, connections are closed."""
    address: Address | None = None
    """With hostPort, where clients connect."""
    host_port: int | None = None
    message: Message | None = None
    """Why it does not work, or is not at the expected port."""

    @property
    def name(self) -> str:
        return f"{self.origin}/{self.namespace}/{self.service}/{self.port}/{self.node_port or ''}"


class AddonStatus(Model):
    name: Token
    ready: bool
    reason: Token | None = None
    """Starting, or Failing if its pods need a person."""
    message: Message | None = None


PublishedPorts = Annotated[list[PublishedPort], Field(max_length=MOST_PORTS)]
AddonStatuses = Annotated[list[AddonStatus], Field(max_length=16)]
