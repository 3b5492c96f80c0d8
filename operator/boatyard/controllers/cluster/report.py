"""Available, and the summary of the claims and of the inside that decides Ready."""

from boatyard.api import conditions, quantity
from boatyard.api.cluster import PoolStatus
from boatyard.api.nodeclaim import NodeClaim
from boatyard.controllers.cluster import repair
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.run import Note
from boatyard.policy.power import level
from boatyard_drivers.protocol import Power

RISING_PHASES = ("Pending", "Creating", "Starting")
_FALLING = {Power.STOPPED: "Stopping", Power.PAUSED: "Pausing"}


def report(run: ClusterRun) -> None:
    claims = run.claims
    _count(run, claims)
    available = run.inside is not None and run.power is Power.RUNNING
    run.condition(conditions.AVAILABLE, available, "Answering" if available else "NotAnswering")
    earlier, run.waits = run.waits, []
    for claim in claims:
        _relay(run, claim)
    # A wait that says why comes before the claims' progress, and that before the general ones.
    run.waits = sorted(
        [*earlier, *run.waits], key=lambda note: note.reason in ("Updating", conditions.WAITING_FOR_API)
    )
    if run.power is Power.RUNNING:
        run.ready = Note("Running", f"Kubernetes {run.status.kubernetes_version} is running.")
        if trouble := run.world.insides.trouble(run.resource.key):
            run.stalls.insert(0, Note("AnswerTooLarge", trouble))
        elif run.inside is None:
            run.wait(conditions.WAITING_FOR_API, "Waiting for the cluster's API to answer.")
        elif not run.inside.seen.dns:
            run.wait("WaitingForDNS", "Waiting for cluster DNS.")

    phase = _phase(run)
    if phase != run.status.phase and phase in Power.__members__.values():
        run.event(phase, run.ready.message)
    run.status.phase = phase


def _count(run: ClusterRun, claims: list[NodeClaim]) -> None:
    def ready(members: list[NodeClaim]) -> int:
        return sum(claim.awake and claim.status.holds(conditions.READY) for claim in members)

    def pool_status(name: str, size: int) -> PoolStatus:
        members = run.workers(name)
        disk = max((claim.status.size.disk for claim in members if claim.status.size), default=0)
        return PoolStatus(
            name=name, replicas=size, ready=ready(members), disk=quantity.binary(disk) if disk else None
        )

    run.status.node_pools = [pool_status(name, size) for name, size in run.pool_sizes.items()] or None
    run.status.nodes = f"{ready(claims)}/{1 + sum(run.pool_sizes.values())}"
    powers = [claim.status.power or Power.STOPPED for claim in claims] or [Power.STOPPED]
    # A cluster runs once its control plane does, and sleeps once all of its machines do.
    run.status.power = powers[0] if run.power is Power.RUNNING else max(powers, key=level)


def _relay(run: ClusterRun, claim: NodeClaim) -> None:
    if claim.settled and not claim.deleting:
        return
    who = "" if claim.is_control_plane else f"Node {claim.node_name}: "
    ready = claim.status.condition(conditions.READY)
    current = claim.status.observed_generation == claim.metadata.generation
    if ready and current and claim.status.holds(conditions.STALLED) and not repair.is_past_help(claim):
        run.stall(ready.reason, who + ready.message)
    elif ready and claim.status.holds(conditions.RECONCILING):
        run.wait(ready.reason, who + ready.message)
    elif run.power in _FALLING:
        run.wait(_FALLING[run.power], f"{_FALLING[run.power]} the machines.")
    else:
        run.wait("Updating", f"{who}Waiting for the machine.")


def _phase(run: ClusterRun) -> str:
    before, control_plane = run.status.phase, run.control_plane
    if run.stalls:
        return "Stalled"
    if not run.waits:
        return str(run.status.power)
    if control_plane is None or (
        run.power is Power.RUNNING and control_plane.spec.power is not Power.RUNNING
    ):
        return "Pending"
    if run.power in _FALLING:
        return _FALLING[run.power]
    if before == "Creating" or not control_plane.installed:
        return "Creating"
    return "Updating" if run.inside and before in ("Running", "Updating", "Stalled") else "Starting"
