"""Launched: the claim has a machine."""

from boatyard import pki
from boatyard.api import conditions
from boatyard.controllers.engine.loop import now
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.errors import EXPECTED, BoatyardError, NeedsPerson
from boatyard_drivers.protocol import HostUnfit, Machine, MachineRequest, Power, Stage

LAUNCH_FAILED = "LaunchFailed"
MACHINE_LOST = "MachineLost"


async def launch(run: ClaimRun) -> Machine | None:
    """A claim that has never been asked to run needs no machine yet."""
    run.status.host = run.spec.host
    run.status.provider_id = run.claim.provider_id
    run.status.node_name = run.claim.node_name
    machine = await run.host.driver.get(run.spec.machine_id)
    if machine and not run.owns(machine):
        raise NeedsPerson(
            "ForeignMachine", f"The machine {machine.id} is not this cluster's. It is left alone."
        )
    whole = machine if machine and machine.complete else None

    if whole and whole.stage is not Stage.LAUNCHING and not run.claim.installed:
        _adopt(run, whole)
    elif run.claim.installed and not whole:
        if run.condition(conditions.LAUNCHED, False, MACHINE_LOST):  # One answer must not cost a worker.
            raise BoatyardError(f"The Host shows no machine {run.spec.machine_id}. It is being asked again.")
        run.status.power, run.status.run = Power.STOPPED, None
        raise NeedsPerson(
            MACHINE_LOST,
            f'The machine {run.spec.machine_id} and its disk are gone from the Host "{run.spec.host}". '
            f"Restore them, or delete the NodeClaim {run.claim.metadata.name} to start again on an empty "
            "disk.",
        )
    elif not run.claim.installed and run.spec.power is Power.RUNNING:
        whole = await _create_in_time(run, machine)

    if whole is None:
        run.status.power = Power.STOPPED
        return None
    run.condition(conditions.LAUNCHED, True, "Launched")
    return whole


async def _create_in_time(run: ClaimRun, earlier: Machine | None) -> Machine:
    try:
        return await _create(run, earlier)
    except (NeedsPerson, HostUnfit):
        raise
    except EXPECTED as error:
        run.condition(conditions.LAUNCHED, False, LAUNCH_FAILED)
        failing = run.status.condition(conditions.LAUNCHED)
        if failing and now() >= failing.last_transition_time + run.world.timings.broken_after:
            raise NeedsPerson(LAUNCH_FAILED, f"The machine cannot be made. {error}") from error
        raise


async def _create(run: ClaimRun, earlier: Machine | None) -> Machine:
    release = await run.release(run.spec.kubernetes_version)
    if earlier and earlier.image != release.image:
        # It never became a node, so it holds nothing.
        await run.host.driver.destroy(earlier.id)
    request = MachineRequest(
        id=run.spec.machine_id,
        installation=run.world.installation,
        cluster=run.spec.identity,
        size=run.spec.size,
        image=release.image,
        seed=run.bootstrapper.seed(run.plan(release)),
    )
    machine = await run.host.driver.create(request)
    if run.status.image != release.image:
        run.status.image, run.status.restart = release.image, run.spec.restart
        run.event("Launched", f'The machine {machine.id} is booting on the Host "{run.spec.host}".')
    return machine


def _adopt(run: ClaimRun, machine: Machine) -> None:
    """A control plane that outlived its claim, or was a spare. Its settings will be applied afresh."""
    run.status.kubernetes_version = run.cluster.status.kubernetes_version
    run.status.image = machine.image
    run.status.node, run.status.restart = run.spec.node, run.spec.restart
    run.status.certificates_expire = machine.created + pki.LIFETIME
    run.condition(conditions.REGISTERED, True, "Registered")
    run.event("Adopted", f"The machine {machine.id} already exists, and is used as it is.")
