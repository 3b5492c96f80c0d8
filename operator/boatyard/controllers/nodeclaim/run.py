"""What the steps of one claim's reconcile share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from boatyard.api import conditions
from boatyard.api.cluster import Cluster
from boatyard.api.machine import Amount, NodeSettings
from boatyard.api.nodeclaim import NodeClaim, Refusal
from boatyard.bootstrap.protocol import Bootstrapper, Guest, NodePlan, Release, Settings
from boatyard.controllers.digest import digest
from boatyard.controllers.drivers import Opened
from boatyard.controllers.engine.loop import now
from boatyard.controllers.engine.run import RETRYING, Run, Waiting
from boatyard.controllers.insides import Inside
from boatyard.controllers.world import World
from boatyard.errors import NeedsPerson
from boatyard_drivers.protocol import Machine

_AILING = ("NodeNotReady", "Restarting", "Starting", RETRYING)


class ClaimRun(Run[NodeClaim]):
    def __init__(self, world: World, claim: NodeClaim) -> None:
        super().__init__(world.client, world.claims, world.claim_loop, claim)
        self.world = world
        self.claim, self.spec, self.status = self.resource, self.resource.spec, self.resource.status

    @cached_property
    def host(self) -> Opened:
        return self.world.drivers[self.spec.host]

    @property
    def cluster(self) -> Cluster:
        cluster = self.world.cluster_of(self.claim)
        if cluster is None:
            raise NeedsPerson(
                "NoCluster", "No Cluster asked for this claim. Delete it, or restore its Cluster."
            )
        return cluster

    @cached_property
    def bootstrapper(self) -> Bootstrapper:
        home = self.world.drivers[self.cluster.status.host or ""]
        control_plane = Guest(home.driver, self.cluster.status.machine_id or "")
        return home.guests.bootstrapper(self.world.keyring[self.spec.identity], control_plane)

    def condition(self, kind: str, holds: bool, reason: str, message: str = "") -> bool:
        if kind == conditions.READY:
            waits_for_itself = reason == conditions.WAITING_FOR_API and self.claim.is_control_plane
            ailing = self.claim.installed and (reason in _AILING or waits_for_itself)
            self.status.ailing_since = (self.status.ailing_since or now()) if ailing else None
        return super().condition(kind, holds, reason, message)

    def owns(self, machine: Machine) -> bool:
        return (machine.installation, machine.cluster) == (self.world.installation, self.spec.identity)

    def note(self, machine: Machine) -> Machine:
        self.status.power = machine.power
        self.status.size = Amount.of(machine.size)
        self.status.mesh_endpoint = machine.mesh_endpoint or self.status.mesh_endpoint
        return machine

    def plan(self, release: Release | None = None, settings: NodeSettings | None = None) -> NodePlan:
        """The node as it is, but for what is given."""
        version = self.status.kubernetes_version or self.spec.kubernetes_version
        settings = settings or self.status.settings or self.spec.settings
        return NodePlan(
            guest=Guest(self.host.driver, self.spec.machine_id),
            name=self.claim.node_name,
            index=self.spec.index,
            provider_id=self.claim.provider_id,
            release=release or Release(version=version, image=self.status.image or ""),
            settings=Settings(
                extra_args=settings.extra_args.body(),
                feature_gates=settings.feature_gates,
                host_ports=settings.host_ports,
            ),
            labels=self.spec.node.labels,
            taints=[taint.body() for taint in self.spec.node.taints],
        )

    async def release(self, version: str) -> Release:
        """Builds its node image, if need be."""
        return await self.host.guests.prepare(version, self.progress("BuildingImage"))

    async def inside(self) -> Inside:
        inside = await self.world.insides.of(self.world.control_plane_of(self.cluster))
        if inside is None:
            raise Waiting(conditions.WAITING_FOR_API, "Waiting for the cluster's API to answer.")
        return inside

    @contextmanager
    def unless_refused(self) -> Iterator[None]:
        """For a change that disturbs the guest: what needs a person is tried once, not at every reconcile."""
        attempt = digest(self.spec.kubernetes_version, self.spec.settings.body(), self.spec.restart)
        if self.status.refusal and self.status.refusal.attempt == attempt:
            raise NeedsPerson(self.status.refusal.reason, self.status.refusal.message)
        try:
            yield
        except NeedsPerson as error:
            self.status.refusal = Refusal(attempt=attempt, reason=error.reason, message=str(error)[:2000])
            raise
        self.status.refusal = None
