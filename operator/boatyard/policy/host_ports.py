"""Which address and port of the gateway's machine a published port gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from boatyard.api import apps
from boatyard.api.apps import Origin, PublishedPort
from boatyard.policy import addresses
from boatyard_drivers.sockets import STABLE_PORTS

_POOL = f"{STABLE_PORTS[0]}-{STABLE_PORTS[-1]}"
_INGRESS = apps.ADDON_NAMESPACE, apps.INGRESS


@dataclass(frozen=True, kw_only=True)
class Site:
    gateway: str
    identity: str
    granted: Sequence[range]
    """The ports that the Cluster's namespace may ask for by number."""

    def address(self, port: PublishedPort) -> str:
        if port.origin in (Origin.SPEC, Origin.ADDON):
            return self.gateway
        if port.origin is Origin.NODE_PORT or (port.namespace, port.service) == _INGRESS:
            return addresses.of_cluster(self.gateway, self.identity)
        return addresses.of_service(self.gateway, self.identity, port.namespace, port.service)

    def refusal(self, number: int) -> str | None:
        """To ask for one of the pool would be a way to take a sleeping cluster's."""
        if number in STABLE_PORTS:
            return f"Port {number} is in {_POOL}, which only Boatyard hands out."
        if not any(number in each for each in self.granted):
            return f"The controller's BOATYARD_HOST_PORTS does not let this namespace ask for port {number}."
        return None

    def preferred(self, port: PublishedPort, before: PublishedPort | None) -> int:
        """For a port that may be anywhere. 0 leaves it to the gateway."""
        if before and before.host_port and (before.host_port in STABLE_PORTS or self._may(before.host_port)):
            return before.host_port
        natural = _natural(port)
        return natural if natural and self._may(natural) else 0

    def excuse(self, port: PublishedPort, given: int) -> str | None:
        """Why it is not at the number that people will expect."""
        natural = _natural(port)
        if natural is None or natural == given:
            return None
        return self.refusal(natural) or f"Port {natural} was taken{', or needs root' * (natural < 1024)}."

    def _may(self, number: int) -> bool:
        return self.refusal(number) is None


def _natural(port: PublishedPort) -> int | None:
    return None if port.origin is Origin.SPEC else port.node_port or port.port
