"""The parts of a Service that Boatyard reads. They come from a cluster whose owner can forge anything."""

from typing import Any

from pydantic import Field

from boatyard.api.apps import Address
from boatyard.api.base import Model, PortNumber, Token


class ServiceName(Model):
    name: Token
    namespace: Token


class ServicePort(Model):
    port: PortNumber
    node_port: PortNumber | None = None
    protocol: Token = "TCP"


class ServiceSpec(Model):
    type: Token = "ClusterIP"
    cluster_ip: Address = Field(default="", alias="clusterIP")
    ports: list[ServicePort] = []
    load_balancer_class: str | None = None
    load_balancer_source_ranges: list[str] = []


class ServiceStatus(Model):
    load_balancer: dict[str, Any] = {}
    conditions: list[dict[str, Any]] = []


class Service(Model):
    metadata: ServiceName
    spec: ServiceSpec
    status: ServiceStatus = ServiceStatus()

    @property
    def key(self) -> tuple[str, str]:
        return self.metadata.namespace, self.metadata.name

    @property
    def address(self) -> str | None:
        """A headless or ExternalName Service has none."""
        return None if self.spec.cluster_ip in ("", "None") else self.spec.cluster_ip

    @property
    def tcp_ports(self) -> list[ServicePort]:
        return [each for each in self.spec.ports if each.protocol == "TCP"]

    @property
    def wants_load_balancer(self) -> bool:
        """One that names a class is another controller's."""
        return self.spec.type == "LoadBalancer" and not self.spec.load_balancer_class
