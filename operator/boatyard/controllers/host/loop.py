import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta

from boatyard.api import conditions
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.host import ISOLATED, Host
from boatyard.api.nodeclaim import NodeClaim
from boatyard.api.stock import Secret
from boatyard.controllers.drivers import is_credentials
from boatyard.controllers.engine.loop import now
from boatyard.controllers.engine.run import Note, Run, Waiting, drive
from boatyard.controllers.host.collect import collect
from boatyard.controllers.mounts import offer
from boatyard.controllers.world import World
from boatyard.errors import EXPECTED
from boatyard.policy import capacity
from boatyard.tasks import spawn
from boatyard_drivers.protocol import Driver

log = logging.getLogger(__name__)
SWEEP_EVERY = timedelta(minutes=1)
"""A safety net: the driver and the API report all that matters as it happens."""
RETRY = timedelta(seconds=2)
SHOW_LOAD_WITHIN = timedelta(seconds=2)
GATHER = timedelta(milliseconds=300)
"""A burst of deletions shares one listing."""
_EXPOSED = (
    "Root in a machine can reach this host's own services, so it serves only its allowedNamespaces, "
    "or default if it lists none."
)


class HostLoop:
    def __init__(self, world: World) -> None:
        self._world, self._loop = world, world.host_loop
        self._followers: dict[Key, tuple[Driver, asyncio.Task[None]]] = {}
        self._let_go: defaultdict[str, set[str]] = defaultdict(set)

    async def reconcile(self, key: Key) -> None:
        if host := self._world.hosts.get(key):
            run = Run(self._world.client, self._world.hosts, self._loop, host)
            await run.perform(self._steps(run))
        elif follower := self._followers.pop(key, None):
            follower[1].cancel()

    async def _steps(self, run: Run[Host]) -> None:
        world, host, name = self._world, run.resource, run.resource.metadata.name
        run.review_at(run.now + SWEEP_EVERY)
        if not host.deleting:
            await world.hosts.set_finalizer(host, held=True)
        elif name not in world.clusters_by_host and name not in world.claims_by_host:
            await world.hosts.set_finalizer(host, held=False)
            return
        driver = world.drivers[name].driver
        self._follow(host.key, driver)
        offer.report(run, driver)
        if await run.step(self._probe(host, driver)):
            await self._fence(run, driver)
        await self._collect(run, driver)
        works = f"The {host.spec.driver} driver runs machines by {host.status.accelerator}."
        run.ready = Note("Ready", works if host.status.holds(ISOLATED) else f"{works} {_EXPOSED}")
        if host.deleting:
            raise Waiting("InUse", "This Host goes once the Clusters on it have been deleted.")

    async def _fence(self, run: Run[Host], driver: Driver) -> None:
        if not self._world.drivers.reports[run.resource.metadata.name].isolates:
            run.condition(ISOLATED, False, "DriverCannot", _EXPOSED)
            return
        try:
            await driver.fence()
        except EXPECTED as error:
            message = f"A running machine may still have the earlier allowedPorts. {error}"
            if run.condition(ISOLATED, True, "PortsPending", message):
                run.event("PortsPending", message, warning=True)
            run.review_at(now() + RETRY)
        else:
            run.condition(ISOLATED, True, "Fenced")

    async def _collect(self, run: Run[Host], driver: Driver) -> None:
        """One machine that cannot be listed or removed must not close the Host to others."""
        try:
            await collect(self._world, run, driver, self._let_go[run.resource.metadata.name])
        except EXPECTED as error:
            if run.condition(conditions.SWEPT, False, "CollectionFailed", str(error)):
                run.event("CollectionFailed", str(error), warning=True)
            run.review_at(now() + RETRY)
        else:
            run.condition(conditions.SWEPT, True, "Swept")

    async def _probe(self, host: Host, driver: Driver) -> None:
        world, name = self._world, host.metadata.name
        report = world.drivers.reports[name] = await driver.probe()
        world.drivers.capabilities[name] = driver.capabilities
        world.offer_room()
        most, booked = capacity.limits(host, report), world.ledger.load(name).awake
        host.status.accelerator = report.accelerator
        host.status.cpus = f"{booked.cpus}/{most.cpus}"
        host.status.memory = f"{capacity.mebibytes(booked.memory)}/{capacity.mebibytes(most.memory)}"

    def load_changed(self, host: str, fell: bool) -> None:
        self._loop.wake_at(Key(None, host), now() + SHOW_LOAD_WITHIN)
        if fell:
            self._world.offer_room()

    def secret_changed(self, secret: Secret, *_: object) -> None:
        for host in self._world.hosts if is_credentials(secret) else ():
            self._loop.wake(host.key)

    def claim_changed(self, claim: NodeClaim, _: NodeClaim | None, new: NodeClaim | None) -> None:
        if new is None:
            self._gone(claim.spec.host, claim.spec.machine_id, seen=self._world.claims.saw_deleted(claim))

    def cluster_changed(self, cluster: Cluster, _: Cluster | None, new: Cluster | None) -> None:
        if new is None and cluster.status.host and cluster.status.machine_id:
            self._gone(
                cluster.status.host, cluster.status.machine_id, seen=self._world.clusters.saw_deleted(cluster)
            )

    def _gone(self, host: str, machine_id: str, *, seen: bool) -> None:
        # Claims on a lost Host go for its sake, not because their data is unwanted.
        if seen and (known := self._world.hosts.get(Key(None, host))) and not known.lost:
            self._let_go[host].add(machine_id)
        self._loop.wake_at(Key(None, host), now() + GATHER)

    def _follow(self, key: Key, driver: Driver) -> None:
        followed, task = self._followers.get(key, (None, None))
        if task and followed is not driver:
            task.cancel()
        if not task or followed is not driver or task.done():
            self._followers[key] = driver, spawn(self._relay_changes(key, driver))

    async def _relay_changes(self, key: Key, driver: Driver) -> None:
        world = self._world
        # A machine may have died before this began.
        for claim in world.claims_by_host[key.name]:
            world.claim_loop.wake(claim.key)
        try:
            async for machine_id in driver.changes():
                for claim in world.claims_by_machine[machine_id]:
                    world.claim_loop.wake(claim.key)
                if not world.is_claimed(machine_id):
                    self._loop.wake_at(key, now() + GATHER)
        except EXPECTED as error:
            log.warning("Host %s: %s", key, error)
        self._loop.wake_at(key, now() + RETRY)


def wire(world: World) -> Callable[[], None]:
    hosts = HostLoop(world)
    drive(world.hosts, world.host_loop)
    world.claims.listen(hosts.claim_changed)
    world.ledger.listen(hosts.load_changed)
    world.secrets.listen(hosts.secret_changed)
    world.clusters.listen(hosts.cluster_changed)
    return lambda: world.host_loop.start(hosts.reconcile)
