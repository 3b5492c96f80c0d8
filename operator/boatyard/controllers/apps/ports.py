"""The Cluster loop's step for ports: what to ask of the gateway, and what to say of its answer."""

from collections.abc import Mapping

from boatyard.api.apps import LOAD_BALANCER, Origin, PublishedPort, enabled
from boatyard.controllers.apps.contents import attendant_of
from boatyard.controllers.apps.services import ServiceWatch
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.gateway.protocol import Bound, Forward
from boatyard.policy import addresses, exposure, load_balancers
from boatyard.policy.host_ports import Site
from boatyard_drivers.protocol import Power

QUIET_START_SECONDS = 3
"""A cluster that has just come up has better things to do, and the ports that it had already work."""


class Ports:
    def __init__(self, run: ClusterRun) -> None:
        self._run, self._watch = run, _watch(run)
        gateway, granted = run.world.routes.address, run.world.apps.grants.of(run.cluster.key.namespace or "")
        self._site = Site(gateway=gateway, identity=run.identity, granted=granted)
        self._local = addresses.is_local(gateway)
        self._services = self._watch.seen if self._watch else None
        self._before = {port.name: port for port in run.status.ports or ()}
        self._ports = exposure.exposed(run.spec, self._services, run.status.ports or (), local=self._local)
        self._exact = {
            (port.namespace, port.service, port.port): port.host_port for port in run.spec.ports or ()
        }

    def forwards(self) -> tuple[Forward, ...]:
        return tuple(
            Forward(
                name=port.name,
                address=self._site.address(port),
                port=self._asked(port) or self._site.preferred(port, self._before.get(port.name)),
                exact=bool(self._asked(port)),
                target=port.target,
                target_port=port.port,
            )
            for port in self._ports
            if not self._refusal(port)
        )

    def record(self, bound: Mapping[str, Bound]) -> None:
        run = self._run
        published = [self._published(port, bound.get(port.name) or Bound(None)) for port in self._ports]
        run.status.ports = published or None
        for port in published:
            before = self._before.get(port.name)
            if not port.host_port and port.origin is Origin.SPEC and run.power is Power.RUNNING:
                run.stall("PortUnavailable", f"Cannot publish {_label(port)}. {port.message}")
            elif before and port.host_port and before.host_port not in (None, port.host_port):
                message = f"{before.address}:{before.host_port} has moved to {port.address}:{port.host_port}"
                run.event("PortMoved", f"{message}, for {_label(port)}.", warning=not self._asked(port))
        if self._watch and self._services is not None:
            on = LOAD_BALANCER in enabled(run.spec.addons)
            self._watch.advertise(
                load_balancers.patches(self._services, published, on=on, local=self._local, now=run.now)
            )

    def _published(self, port: PublishedPort, bound: Bound) -> PublishedPort:
        if bound.port:
            message = self._site.excuse(port, bound.port) if port.target else port.message
        else:
            cause = self._refusal(port) or bound.problem
            message = f"{cause} Give another hostPort, or none." if self._asked(port) else cause
        address = self._site.address(port) if bound.port else None
        return port.model_copy(update={"address": address, "host_port": bound.port, "message": message})

    def _asked(self, port: PublishedPort) -> int | None:
        return self._exact[port.namespace, port.service, port.port] if port.origin is Origin.SPEC else None

    def _refusal(self, port: PublishedPort) -> str | None:
        number = self._asked(port)
        return self._site.refusal(number) if number else None


def _watch(run: ClusterRun) -> ServiceWatch | None:
    attendant = attendant_of(run)
    if attendant.client and not attendant.services and run.inside and run.inside.seen.dns:
        delay = 0 if run.spec.ports else QUIET_START_SECONDS
        attendant.services = ServiceWatch(attendant.client, attendant.changed, delay)
    return attendant.services


def _label(port: PublishedPort) -> str:
    return f"port {port.port} of " + (f"{port.namespace}/{port.service}" if port.service else "the node")
