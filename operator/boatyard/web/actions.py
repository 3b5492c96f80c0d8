"""The page's buttons. Each does what its command does, as the same user and field manager."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from boatyard.cli import edits, handover, management, patches, yamltext
from boatyard.cli.options import Target
from boatyard.kube.kinds import Object
from boatyard.web import postponing
from boatyard_drivers.protocol import Power


def _start(cluster: Object) -> Object:
    paused = cluster["status"].get("power") == Power.PAUSED
    return patches.unpause(cluster) if paused else patches.start()


CHANGES: Mapping[str, Callable[[Object], Object]] = {
    "start": _start,
    "pause": lambda cluster: patches.lower_power(cluster, Power.PAUSED),
    "stop": lambda cluster: patches.lower_power(cluster, Power.STOPPED),
    "postpone": lambda cluster: patches.annotate(postponing.sleep(cluster, datetime.now(UTC))),
    "keep": lambda cluster: patches.annotate(postponing.deletion(cluster, datetime.now(UTC))),
}


async def change(target: Target, action: str) -> list[str]:
    """Returns the warnings about fields that others owned."""
    warnings: list[str] = []
    async with management.connect(target) as api:
        await edits.edit(api, target.name, CHANGES[action], warnings.append)
    return warnings


async def kubeconfig(target: Target) -> str:
    async with management.connect(target) as api:
        return yamltext.dump(await handover.admin_kubeconfig(api, target.name))
