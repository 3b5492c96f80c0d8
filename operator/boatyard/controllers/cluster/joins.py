"""Counts the workers that never became nodes, and spaces out the tries."""

from boatyard.api import annotations, conditions
from boatyard.api.cluster import JoinFailures
from boatyard.api.nodeclaim import NodeClaim
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.digest import digest
from boatyard.controllers.engine.run import Waiting
from boatyard.errors import NeedsPerson

JOIN_TRIES = 3


def count_failure(run: ClusterRun, claim: NodeClaim, cause: str) -> None:
    earlier = _failures(run)
    # Workers that were tried side by side count as one try.
    if earlier is None or (claim.metadata.creation_timestamp or run.now) >= earlier.latest:
        count = earlier.count + 1 if earlier else 1
        run.status.join_failures = JoinFailures(
            count=count, cause=cause, latest=run.now, attempt=_attempt(run)
        )


def forget_once_joined(run: ClusterRun) -> None:
    if all(claim.status.holds(conditions.INITIALIZED) for claim in run.workers()):
        run.status.join_failures = None


def await_next_try(run: ClusterRun) -> None:
    failures = _failures(run)
    if failures is None:
        return
    if failures.count >= JOIN_TRIES:
        raise NeedsPerson(
            "WorkersCannotJoin",
            f"{failures.count} workers in a row failed to join. Change the Cluster, or run boatyard start "
            f"to try again. The last: {failures.cause}",
        )
    next_try = failures.latest + run.world.timings.join_backoff * 2 ** (failures.count - 1)
    if not run.has_passed(next_try):
        raise Waiting(
            "JoinBackoff", f"A worker failed to join; another is about to be tried. {failures.cause}"
        )


def _attempt(run: ClusterRun) -> str:
    return digest(run.spec.body(), run.annotation(annotations.WAKE))


def _failures(run: ClusterRun) -> JoinFailures | None:
    failures = run.status.join_failures
    return failures if failures and failures.attempt == _attempt(run) else None
