"""Keeps a node's mirrors, proxy and CAs in step with its Cluster."""

from boatyard.controllers import pulls
from boatyard.controllers.nodeclaim.run import ClaimRun

_UNKNOWN = ""


async def set_pulls(run: ClaimRun) -> None:
    wanted = pulls.fingerprint(run.world, run.cluster)
    if run.status.pulls == wanted:
        return
    settings = pulls.settings(run.world, run.cluster)
    run.status.pulls = _UNKNOWN  # if this is cut short
    run.show("Configuring", "Setting registry mirrors, proxy and CAs.")
    await run.save()
    await run.bootstrapper.set_pulls(run.plan(), settings)
    run.status.pulls = wanted
