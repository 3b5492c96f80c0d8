"""Keeps a guest's mount points in step with its Cluster. They last through sleep and reboots."""

from boatyard.controllers.mounts import grants
from boatyard.controllers.nodeclaim.run import ClaimRun

_CHANGING = "changing"


async def set_mounts(run: ClaimRun) -> None:
    mounts = grants.granted(run.world, run.cluster)
    wanted = grants.guest_digest(mounts)
    if run.status.mounts != wanted:
        run.status.mounts = _CHANGING  # If this is cut short, nobody knows what the node has.
        await run.save()
        await run.bootstrapper.set_mounts(run.plan(), mounts)
        run.status.mounts = wanted
