"""Destroys leaked machines, and stops orphaned ones."""

from collections.abc import Sequence

from boatyard.api.host import ORPHANS_SHOWN, Host
from boatyard.controllers import metrics
from boatyard.controllers.engine.run import Run
from boatyard.controllers.world import World
from boatyard.policy.leaks import Verdict, judge
from boatyard_drivers.protocol import Driver, Machine, Power, Stage
from boatyard_drivers.turns import for_all


async def collect(world: World, run: Run[Host], driver: Driver, let_go: set[str]) -> None:
    """`let_go` holds the machines whose claims were seen being deleted."""

    def verdict(machine: Machine) -> Verdict:
        return judge(
            machine, world.installation, world.is_claimed(machine.id), world.timings.leak_grace, run.now
        )

    for machine_id in list(let_go):
        machine = None if world.is_claimed(machine_id) else await driver.get(machine_id)
        if machine and verdict(machine) is not Verdict.LEAVE:
            await driver.mark(machine_id, Stage.RELEASED)
        let_go.discard(machine_id)

    machines = await driver.list()
    known = set(run.resource.status.orphans or ())
    # One that loses its claim from here on waits for the next reconcile, and a live read of its own.
    machines = [machine for machine in machines if verdict(machine) is not Verdict.LEAVE]
    if any(_calls_for_action(machine, verdict(machine), known) for machine in machines):
        await world.confirm_owners()

    orphans = [
        machine for machine in machines if verdict(machine) is Verdict.ORPHANED and machine.id not in let_go
    ]
    run.resource.status.orphans = sorted(machine.id for machine in orphans)[:ORPHANS_SHOWN] or None
    for machine in machines:
        if verdict(machine) is Verdict.TOO_YOUNG:
            run.review_at(machine.created + world.timings.leak_grace)
    leaks = [_destroy(world, run, driver, each) for each in machines if verdict(each) is Verdict.LEAKED]
    await for_all([*leaks, _stop(run, driver, orphans, known)])


def _calls_for_action(machine: Machine, verdict: Verdict, known: set[str]) -> bool:
    unhandled = machine.power is not Power.STOPPED or machine.id not in known
    return verdict is Verdict.LEAKED or (verdict is Verdict.ORPHANED and unhandled)


async def _destroy(world: World, run: Run[Host], driver: Driver, machine: Machine) -> None:
    await driver.destroy(machine.id)
    metrics.LEAKS_COLLECTED.inc()
    run.event("CollectedLeak", f"Destroyed the machine {machine.id}, which no claim names.")
    for cluster in world.clusters_by_identity[machine.cluster]:
        world.cluster_loop.wake(cluster.key)  # To remove its Node.


async def _stop(run: Run[Host], driver: Driver, orphans: Sequence[Machine], known: set[str]) -> None:
    for machine in orphans:
        if machine.id not in known and machine.id in (run.resource.status.orphans or ()):
            message = (
                f"The machine {machine.id} lost its claim while in service, and may hold someone's work. "
                "It is stopped, and kept until boatyard machines prune."
            )
            run.event("OrphanedMachine", message, warning=True)
        if machine.power is not Power.STOPPED:
            await driver.set_power(machine.id, Power.STOPPED)
