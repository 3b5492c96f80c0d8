"""The objects of the add-ons that run pods, and whether those pods work."""

from functools import cache
from string import Template

from boatyard import paths
from boatyard.api import apps
from boatyard.api.apps import AddonStatus
from boatyard.bootstrap import registry
from boatyard.controllers.apps import documents, entries
from boatyard.controllers.apps.entries import Entry
from boatyard.kube.client import Client
from boatyard.kube.kinds import POD, Kind, Object

WITH_PODS = [name for name in apps.ADDONS if name not in (apps.LOAD_BALANCER, apps.STORAGE)]


@cache
def objects(name: str) -> list[Entry]:
    text = Template((paths.shipped("manifests") / "addons" / f"{name}.yaml").read_text())
    filled = text.substitute(registry.PLACEHOLDERS).encode()
    return list(entries.of_file(filled, f'the add-on "{name}"', documents.Budget()))


def due(state: AddonStatus) -> list[Entry]:
    """An APIService that nothing answers for would hold up the deletion of every namespace."""
    return [entry for entry in objects(state.name) if state.ready or entry.ref.kind != "APIService"]


async def state(client: Client, name: str) -> AddonStatus:
    for entry in objects(name):
        if entry.ref.kind in ("Deployment", "DaemonSet"):
            live = await client.get(Kind.of(entry.body), entry.ref.name, entry.ref.namespace)
            if not live or not _is_available(live["status"]):
                cause = await _failure(client, entry)
                reason, message = ("Failing", cause) if cause else ("Starting", "Waiting for its pods.")
                return AddonStatus(name=name, ready=False, reason=reason, message=message)
    return AddonStatus(name=name, ready=True)


async def lacks_image(client: Client, state: AddonStatus) -> bool:
    """For one whose image is never pulled. Before it is first applied, it is taken to."""
    entry = next(entry for entry in objects(state.name) if entry.ref.kind == "Deployment")
    if not await client.get(Kind.of(entry.body), entry.ref.name, entry.ref.namespace):
        return True
    return any(_awaited(each) == "ErrImageNeverPull" for each in await _containers(client, entry))


def _is_available(status: Object) -> bool:
    available = status.get("availableReplicas") or status.get("numberAvailable")
    return bool(available) and not status.get("numberUnavailable")


async def _failure(client: Client, workload: Entry) -> str | None:
    """In words that stay the same from one try to the next, so that the status does."""
    for container in await _containers(client, workload):
        if _awaited(container) in ("ErrImagePull", "ImagePullBackOff"):
            image = workload.body["spec"]["template"]["spec"]["containers"][0]["image"].partition("@")[0]
            return f"{image} cannot be pulled. Check the network, or set a proxy or registryMirrors."
        if container["restartCount"] > 2 and _awaited(container) == "CrashLoopBackOff":
            return (
                f"It keeps ending. See `kubectl logs -n {workload.ref.namespace} -l {_selector(workload)}`."
            )
    return None


async def _containers(client: Client, workload: Entry) -> list[Object]:
    pods = await client.list(POD, workload.ref.namespace, labels=_selector(workload))
    return [container for pod in pods for container in pod["status"].get("containerStatuses", ())]


def _selector(workload: Entry) -> str:
    return ",".join(map("=".join, workload.body["spec"]["selector"]["matchLabels"].items()))


def _awaited(container: Object) -> object:
    return container["state"].get("waiting", {}).get("reason")
