"""Loaded images: a new control plane gets the home's cached ones, and a worker the control plane's."""

from contextlib import suppress
from dataclasses import replace

from boatyard import paths
from boatyard.api import conditions, names
from boatyard.bootstrap.protocol import NodePlan
from boatyard.controllers.nodeclaim.pulls import set_pulls
from boatyard.controllers.nodeclaim.run import ClaimRun
from boatyard.errors import EXPECTED, NeedsPerson

AWAITING_IMAGES = {"key": f"{names.GROUP}/awaiting-images", "effect": "NoSchedule"}
_UNKNOWN = ""
_FROM_CACHE = "0"
"""Comes before any value of the images annotation, which counts from 1."""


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


async def load_cached(run: ClaimRun) -> None:
    """The cache is the controller's user's own, so other namespaces get none of it."""
    is_new = run.claim.is_control_plane and not run.status.holds(conditions.INITIALIZED)
    if not is_new or run.status.images or run.claim.metadata.namespace != "default":
        return
    if not (archives := sorted(paths.image_cache().glob("*.tar"))):
        return
    run.progress("LoadingImages")("Loading the cached images.")
    try:
        await run.bootstrapper.load_images(run.plan(), archives)
    except EXPECTED as error:
        message = f"The cached images were not loaded; boatyard cache reload tries again. {error}"
        run.event("CacheNotLoaded", message, warning=True)
    run.status.images = _FROM_CACHE


async def copy_loaded(run: ClaimRun) -> None:
    if run.claim.is_control_plane or run.status.images == run.spec.images:
        return
    inside, plan = await run.inside(), run.plan()
    run.progress("CopyingImages")("Copying loaded images from the control plane.")
    await run.bootstrapper.copy_images(plan)
    if run.status.images == _UNKNOWN:
        await inside.workload.label(plan.name, plan.labels, plan.taints, [AWAITING_IMAGES])
    run.status.images = run.spec.images
