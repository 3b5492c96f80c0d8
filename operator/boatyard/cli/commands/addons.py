"""A cluster's add-ons."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from boatyard.cli import output, values
from boatyard.cli.options import Output, Patience, Target
from boatyard.errors import BoatyardError

if TYPE_CHECKING:
    from boatyard.api.cluster import Cluster
    from boatyard.cli.waiting import Wait

Names = Annotated[list[str], Argument(metavar="ADDON...", help="As `addons list` shows them.")]


async def list_(target: Target, form: Output = None) -> None:
    """List the add-ons, and whether a cluster has them."""
    from boatyard.api import apps
    from boatyard.cli import management

    async with management.connect(target) as api:
        cluster = await api.cluster(target.name)
    enabled = apps.enabled(cluster["spec"].get("addons"))
    states = {each["name"]: each for each in cluster["status"].get("addons", ())}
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


async def _set(asked: list[str], target: Target, patience: Patience, *, on: bool) -> None:
    from boatyard.api import apps
    from boatyard.cli import edits, management, report, waiting

    names = values.addons(asked)
    async with management.connect(target) as api:
        cluster = await edits.edit(api, target.name, lambda _: {"spec": {"addons": dict.fromkeys(names, on)}})
        if patience.wait:
            async with waiting.waiting(api, patience) as wait:
                cluster = await wait.settled(cluster)
                if on and cluster["status"]["power"] == "Running":
                    cluster = await wait.cluster(cluster, partial(_all_ready, wait, names))
    done = patience.wait and cluster["status"]["power"] == "Running"
    for name in names:
        state = "enabled" if on else "disabled"
        print(f'The add-on "{name}" is {state}.' if done else f'The add-on "{name}" will be {state}.')
        if not on and name in apps.LEFT_BEHIND:
            print(apps.LEFT_BEHIND[name])
        for port in cluster["status"].get("ports", ()) if on else ():
            if (port["namespace"], port["service"]) == (apps.ADDON_NAMESPACE, name) and "hostPort" in port:
                print(f"Its {report.where(port)}.")


def _all_ready(wait: "Wait", names: list[str], cluster: "Cluster") -> bool:
    unready = [each for each in cluster.status.addons or () if each.name in names and not each.ready]
    for each in unready:
        if each.reason == "Failing":
            raise BoatyardError(f'The add-on "{each.name}" is enabled, but fails. {each.message}')
    if unready:
        wait.progress(f"Waiting for the pods of {unready[0].name}")
    return not unready
