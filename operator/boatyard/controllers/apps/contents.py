"""The Cluster loop's step for add-ons and manifests. A cluster that has neither costs nothing here."""

from boatyard.api import apps
from boatyard.bootstrap.protocol import Guest
from boatyard.controllers.apps import addons
from boatyard.controllers.apps.attendants import Attendant
from boatyard.controllers.apps.keeper import APPLYING, Outcome, Request, Way
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.engine.run import Waiting
from boatyard_drivers.protocol import Power

PARTLY = "partly"


def attendant_of(run: ClusterRun) -> Attendant:
    claim = run.control_plane
    working = run.power is Power.RUNNING and claim is not None and claim.installed
    return run.world.apps.of(run.cluster.key, run.inside if working else None)


async def keep(run: ClusterRun) -> None:
    request, status = await _request(run), run.status
    if request.empty and status.applied is None:
        return
    outdated, attendant = status.applied != request.digest, attendant_of(run)
    if attendant.inside is None:
        if outdated and run.power is not Power.RUNNING:
            later = "Its add-ons and manifests are applied when it is started."
            run.ready = run.ready._replace(message=f"{run.ready.message} {later}")
        elif outdated:
            run.wait("Updating", APPLYING)
        return
    if outdated and status.applied != PARTLY:
        # Recorded first, so that whatever is applied is also removed, whenever the controller dies.
        status.applied = PARTLY
        run.show("Applying", APPLYING)
        await run.save()
        if attendant.inside is None:
            raise Waiting("Applying", APPLYING)
    guest = Guest(run.world.drivers[status.host or ""].driver, status.machine_id or "")
    keeper = attendant.keeper
    keeper.keep(request, Way(attendant.client, guest, run.world.keyring[run.identity]))
    while keeper.notices:
        run.event("LeftBehind", keeper.notices.pop(0), warning=True)
    if keeper.outcome:
        _record(run, request, keeper.outcome)
    elif outdated:
        run.wait("Applying", APPLYING)
    if status.applied is None:
        keeper.rest()


async def _request(run: ClusterRun) -> Request:
    names = [each.config_map for each in run.spec.manifests or ()]
    return Request(
        addons=[name for name in apps.enabled(run.spec.addons) if name in addons.WITH_PODS],
        storage=(run.spec.addons or {}).get(apps.STORAGE),
        sources=await run.world.apps.config_maps.read(run.cluster.key, names),
    )


def _record(run: ClusterRun, request: Request, outcome: Outcome) -> None:
    if outcome.addons is not None:
        run.status.addons = outcome.addons or None
    if outcome.faults:
        (reason, message), more = outcome.faults[0], len(outcome.faults) - 1
        run.stall(reason, message + f" ({more} more after this.)" * bool(more))
    elif outcome.waits:
        run.wait("Applying", outcome.waits[0])
    run.status.applied = PARTLY if not outcome.applied else None if request.empty else request.digest
