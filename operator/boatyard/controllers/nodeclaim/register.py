"""Registered: Kubernetes is installed on the machine, and its Node exists."""

import asyncio
from datetime import timedelta

from boatyard import pki
from boatyard.api import conditions
from boatyard.controllers.engine.loop import now
from boatyard.controllers.engine.run import Waiting
from boatyard.controllers.nodeclaim import images, network
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.errors import EXPECTED, NeedsPerson
from boatyard_drivers.protocol import Machine, Stage

INSTALLING = "Installing"
WATCH_LAG = timedelta(seconds=5)
"""A Node that was registered this recently may simply not have been seen yet."""


async def register(run: ClaimRun, machine: Machine) -> None:
    if not run.claim.installed:
        await _install_first_time(run)
    if machine.stage is not Stage.IN_SERVICE:
        await run.save()
        await run.host.driver.mark(machine.id, Stage.IN_SERVICE)


async def register_again_if_deleted(run: ClaimRun) -> None:
    if run.claim.node_name not in (await run.inside()).seen.nodes:
        _allow_for_watch_lag(run)
        if run.condition(conditions.REGISTERED, False, "NodeDeleted"):
            run.event("NodeDeleted", "Its Node was deleted, and is being registered again.", warning=True)
        await _install(run)
    run.condition(conditions.REGISTERED, True, "Registered")


def _allow_for_watch_lag(run: ClaimRun) -> None:
    registered = run.status.condition(conditions.REGISTERED)
    if registered and registered.status == "True" and not run.status.holds(conditions.READY):
        visible_by = registered.last_transition_time + WATCH_LAG
        if now() < visible_by:
            run.review_at(visible_by)
            raise Waiting("NodeNotReady", "Waiting for the node to appear.")


def stop_the_clock(run: ClaimRun) -> None:
    """Time spent asleep, or waiting for the control plane, does not count towards the timeout."""
    if not run.claim.installed:
        conditions.drop(run.status, conditions.REGISTERED)


async def _install_first_time(run: ClaimRun) -> None:
    with run.unless_refused():
        if not run.claim.is_control_plane:
            await _await_control_plane(run)
        run.condition(conditions.REGISTERED, False, INSTALLING)
        started = run.status.condition(conditions.REGISTERED)
        limit = run.world.timings.registration_timeout
        left = (started.last_transition_time if started else now()) + limit - now()
        run.status.settings = run.spec.settings
        try:
            await asyncio.wait_for(_install(run), max(left, limit / 4).total_seconds())
        except EXPECTED as error:
            if isinstance(error, NeedsPerson):
                stop_the_clock(run)
                raise
            if left > timedelta() and not isinstance(error, TimeoutError):
                raise
            stop_the_clock(run)
            raise NeedsPerson(
                "RegistrationTimeout",
                f"The machine did not become a node within {limit}. {error} "
                "To try again, give the Cluster a new boatyard.dev/restart annotation.",
            ) from error
    run.status.kubernetes_version = run.spec.kubernetes_version
    run.status.certificates_expire = run.now + pki.LIFETIME
    run.condition(conditions.REGISTERED, True, "Registered")


async def _await_control_plane(run: ClaimRun) -> None:
    control_plane = run.world.control_plane_of(run.cluster)
    try:
        await run.inside()
        if not control_plane or network.entry(run.claim) not in (control_plane.status.peers or ()):
            raise Waiting(conditions.WAITING_FOR_API, "Waiting for the control plane to let this machine in.")
    except Waiting:
        stop_the_clock(run)
        raise


async def _install(run: ClaimRun) -> None:
    plan = await images.prepare(run)
    neighbours = network.neighbours(run)
    await run.bootstrapper.install(plan, network.as_peers(neighbours), run.progress(INSTALLING))
    run.status.peers = [network.entry(claim) for claim in neighbours] or None
    run.status.node = run.spec.node
