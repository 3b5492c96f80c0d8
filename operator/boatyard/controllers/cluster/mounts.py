"""Says what keeps a mount from being on every node. The rest of the cluster does not wait for it."""

from boatyard.api.mounts import REFUSED, cannot_mount
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.mounts import grants
from boatyard.gateway.mounts.protocol import Outcome, Standing
from boatyard_drivers.protocol import Power


async def check(run: ClusterRun) -> None:
    world, cluster = run.world, run.cluster
    if run.power is not Power.RUNNING or not run.status.host:
        return
    refusals = {mount.guest_path: grants.refusal(world, cluster, mount) for mount in run.spec.mounts or ()}
    outcomes = world.mount_outcomes.get(run.identity, {})
    for name, (claim, mount) in grants.wanted(world, cluster).items():
        outcome = outcomes.get(name, Outcome(Standing.STARTING))
        if outcome.standing is Standing.REFUSED:
            refusals[mount.guest_path] = outcome.why
        elif outcome.standing is not Standing.SERVED and claim.settled:
            run.wait("Mounting", f"Mounting {mount.guest_path} on {claim.node_name}. {outcome.why}".strip())
    if refused := [mount for mount in run.spec.mounts or () if refusals[mount.guest_path]]:
        run.stall(REFUSED, " ".join(f"{cannot_mount(each)} {refusals[each.guest_path]}" for each in refused))
    wanted = grants.guest_digest(grants.granted(world, cluster))
    for claim in run.claims:
        if claim.settled and not claim.deleting and claim.status.mounts != wanted:
            run.wait("Mounting", f"Changing the mounts of {claim.node_name}.")
