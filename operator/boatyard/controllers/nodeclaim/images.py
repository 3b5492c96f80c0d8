"""How a node comes by images: its mirrors, proxy and CAs, and copies of what was loaded into its cluster."""

from contextlib import suppress
from dataclasses import replace

from boatyard.api import names
from boatyard.bootstrap.protocol import NodePlan
from boatyard.controllers import pulls
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.errors import NeedsPerson

AWAITING_IMAGES = {"key": f"{names.GROUP}/awaiting-images", "effect": "NoSchedule"}
_UNKNOWN = ""


async def prepare(run: ClaimRun) -> NodePlan:
    """Before an install. A pod that lands before its image would back off for ever longer."""
    plan = run.plan()
    if run.claim.installed:
        return plan
    with suppress(NeedsPerson):  # Said once the node is up, so that it does not count as a failure to join.
        await set_pulls(run)
    if run.spec.images is None:
        return plan
    run.status.images = _UNKNOWN
    await run.save()
    return replace(plan, taints=[*plan.taints, AWAITING_IMAGES])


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


async def copy_loaded(run: ClaimRun) -> None:
    if run.status.images == run.spec.images:
        return
    inside, plan = await run.inside(), run.plan()
    run.progress("CopyingImages")("Copying loaded images from the control plane.")
    await run.bootstrapper.copy_images(plan)
    if run.status.images == _UNKNOWN:
        await inside.workload.label(plan.name, plan.labels, plan.taints, [AWAITING_IMAGES])
    run.status.images = run.spec.images
