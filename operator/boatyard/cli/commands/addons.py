"""A cluster's add-ons."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from boatyard.cli import output
from boatyard.cli.options import Output, Patience, Target
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import CLUSTER, Object

if TYPE_CHECKING:
    from boatyard.cli.waiting import Wait

Names = Annotated[list[str], Argument(metavar="ADDON...", help="As `addons list` shows them.")]
MINIKUBE_NAMES = {
    "default-storageclass": "storage",
    "storage-provisioner": "storage",
    "metallb": "load-balancer",
}


async def list_(target: Target, form: Output = None) -> None:
    """List the add-ons, and whether a cluster has them."""
    from boatyard.api import apps
    from boatyard.cli import management

    async with management.connect(target) as api:
        cluster = await api.cluster(target.name)
    enabled, states = apps.enabled(cluster["spec"].get("addons")), _states(cluster)
    rows = [
        {
            "name": name,
            "enabled": name in enabled,
            "state": states[name].get("reason", "Ready") if name in states and name in enabled else None,
            "description": states.get(name, {}).get("message") or description,
        }
        for name, description in apps.ADDONS.items()
    ]
    output.records(rows, form, empty="")


async def enable(names: Names, target: Target, patience: Patience) -> None:
    """Add add-ons to a cluster, and wait until they work."""
    await _set(names, target, patience, on=True)


async def disable(names: Names, target: Target, patience: Patience) -> None:
    """Remove add-ons from a cluster. Their data stays."""
    await _set(names, target, patience, on=False)


def checked(asked: list[str]) -> list[str]:
    """Each may be several, with commas between them."""
    from boatyard.api.apps import ADDONS

    names = [MINIKUBE_NAMES.get(name, name) for each in asked for name in map(str.strip, each.split(","))]
    if unknown := [name for name in names if name not in ADDONS]:
        raise BoatyardError(f'There is no add-on "{unknown[0]}". There are: {", ".join(ADDONS)}.')
    return list(dict.fromkeys(names))


async def _set(asked: list[str], target: Target, patience: Patience, *, on: bool) -> None:
    from boatyard.api import apps
    from boatyard.cli import edits, management, waiting

    names = checked(asked)
    async with management.connect(target) as api:
        cluster = await edits.edit(api, target.name, lambda _: {"spec": {"addons": dict.fromkeys(names, on)}})
        if patience.wait:
            async with waiting.waiting(api, patience) as wait:
                cluster = await wait.settled(cluster)
                if on and cluster["status"]["power"] == "Running":
                    cluster = await _until_ready(wait, cluster, names)
    done = patience.wait and cluster["status"]["power"] == "Running"
    for name in names:
        state = "enabled" if on else "disabled"
        print(f'The add-on "{name}" is {state}.' if done else f'The add-on "{name}" will be {state}.')
        if not on and name in apps.LEFT_BEHIND:
            print(apps.LEFT_BEHIND[name])
        for port in cluster["status"].get("ports", ()) if on else ():
            if (port["namespace"], port["service"]) == (apps.ADDON_NAMESPACE, name) and "hostPort" in port:
                print(f"Its port {port['port']} is at {port['address']}:{port['hostPort']}.")


async def _until_ready(wait: "Wait", cluster: Object, names: list[str]) -> Object:
    name, uid = cluster["metadata"]["name"], cluster["metadata"]["uid"]
    async for found in wait.api.client.follow(CLUSTER, wait.api.namespace, fields=f"metadata.name={name}"):
        if uid not in found:
            break
        unready = [
            each for each in _states(found[uid]).values() if each["name"] in names and not each["ready"]
        ]
        for each in unready:
            if each["reason"] == "Failing":
                raise BoatyardError(f'The add-on "{each["name"]}" is enabled, but fails. {each["message"]}')
        if not unready:
            return found[uid]
        wait.progress(f"Waiting for the pods of {unready[0]['name']}")
    raise BoatyardError(f'Cluster "{name}" was deleted meanwhile.')


def _states(cluster: Object) -> dict[str, Object]:
    return {each["name"]: each for each in cluster["status"].get("addons", ())}
