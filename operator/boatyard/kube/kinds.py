"""Kinds of object, and where the API serves them."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

Object = dict[str, Any]


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str

    @classmethod
    def of(cls, body: Object) -> Self:
        return cls(body["apiVersion"], body["kind"])

    @property
    def plural(self) -> str:
        """Right for every kind that Boatyard handles, and it saves asking the server."""
        name = self.name.lower()
        if name.endswith("ss"):
            return f"{name}es"
        return f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        parts = ["/apis" if "/" in self.api_version else "/api", self.api_version]
        if namespace:
            parts += ["namespaces", quote(namespace, safe="")]
        parts.append(self.plural)
        if name is not None:
            parts.append(quote(name, safe=""))
        return "/".join(parts)


CLUSTER = Kind("boatyard.dev/v1alpha1", "Cluster")
HOST = Kind("boatyard.dev/v1alpha1", "Host")
NODE_CLAIM = Kind("boatyard.dev/v1alpha1", "NodeClaim")
QUOTA_AUTOSCALER = Kind("boatyard.dev/v1alpha1", "QuotaAutoscaler")
WARM_POOL = Kind("boatyard.dev/v1alpha1", "WarmPool")

CONFIG_MAP = Kind("v1", "ConfigMap")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")
EVENT = Kind("v1", "Event")
LEASE = Kind("coordination.k8s.io/v1", "Lease")
LIMIT_RANGE = Kind("v1", "LimitRange")
NAMESPACE = Kind("v1", "Namespace")
NODE = Kind("v1", "Node")
POD = Kind("v1", "Pod")
RESOURCE_QUOTA = Kind("v1", "ResourceQuota")
RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass")
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service")
