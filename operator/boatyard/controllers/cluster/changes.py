"""ChangesPending. Passes a changed spec on to the control plane's claim, then to each worker's."""

from boatyard.api import conditions
from boatyard.api.nodeclaim import NodeClaim, NodeClaimSpec
from boatyard.controllers.cluster import admission, specs
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.errors import NeedsPerson
from boatyard.policy import versions

_PROMPT = ("node", "restart", "pulls", "images")


async def roll_out(run: ClusterRun) -> None:
    conditions.drop(run.status, conditions.CHANGES_PENDING)
    # What disturbs no pod, or is meant to disturb them all, goes to every worker at once.
    prompt = [
        (claim, claim.spec.model_copy(update={field: getattr(spec, field) for field in _PROMPT}))
        for claim, spec in _outdated_workers(run)
    ]
    await admission.commit(run, [spec for claim, spec in prompt if spec != claim.spec])

    claim = run.control_plane
    if claim is None:
        return
    spec = specs.control_plane(run, await _target_version(run, claim))
    if spec != claim.spec:
        await admission.commit(run, [spec])
    elif outdated := _outdated_workers(run):
        run.wait("Updating", "Updating the workers, one at a time.")
        unsettled = [each for each in run.claims if not each.settled]
        # One that is stuck gets the new spec out of turn, as that may be its cure.
        due = [spec for each, spec in outdated if each in unsettled] if unsettled else [outdated[0][1]]
        if claim.settled:
            await admission.commit(run, due[:1])


def note_pending(run: ClusterRun) -> None:
    """For a cluster that sleeps."""
    claim = run.control_plane
    pending = claim is not None and (
        not versions.satisfies(claim.spec.kubernetes_version, run.spec.kubernetes_version)
        or claim.spec != specs.control_plane(run, claim.spec.kubernetes_version)
        or bool(_outdated_workers(run))
        or _pools_differ(run)
    )
    if pending:
        message = "Changes to the cluster wait until it is started."
        run.condition(conditions.CHANGES_PENDING, True, "Asleep", message)
        run.ready = run.ready._replace(message=f"{run.ready.message} {message}")
    else:
        conditions.drop(run.status, conditions.CHANGES_PENDING)


def _pools_differ(run: ClusterRun) -> bool:
    counts = {pool.name: len(run.workers(pool.name)) for pool in run.spec.node_pools or ()}
    return counts != run.pool_sizes or sum(counts.values()) != len(run.workers())


def _outdated_workers(run: ClusterRun) -> list[tuple[NodeClaim, NodeClaimSpec]]:
    pairs = (
        (claim, specs.worker(run, pool, claim.spec.index, claim.spec.machine_id, claim.spec.host))
        for pool in run.spec.node_pools or ()
        for claim in run.workers(pool.name)
    )
    return [(claim, spec) for claim, spec in pairs if spec != claim.spec]


async def _target_version(run: ClusterRun, claim: NodeClaim) -> str:
    """A version is resolved once: a newer patch release, or a newer Boatyard, changes nothing by itself."""
    asked, running = (
        run.spec.kubernetes_version,
        run.status.kubernetes_version or claim.spec.kubernetes_version,
    )
    for version in (running, claim.spec.kubernetes_version):
        if versions.satisfies(version, asked):
            return version
    target = await run.world.drivers[claim.spec.host].guests.resolve(asked)
    if not versions.can_upgrade(running, target):
        raise NeedsPerson(
            "UnsupportedUpgrade",
            f"Kubernetes {running} cannot become {target}. Go up by one minor version at a time, and "
            "never down.",
        )
    return target
