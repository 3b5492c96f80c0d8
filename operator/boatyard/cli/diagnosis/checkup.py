"""Every check of this host."""

import platform
from collections.abc import Iterator
from contextlib import suppress

from boatyard.cli import autostart, defaults, management
from boatyard.cli.diagnosis import host, proxies, routes, tools
from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.cli.options import Location
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.kube.kinds import CLUSTER
from boatyard.standalone import control, layout


async def everything() -> list[Finding]:
    if platform.system() != "Linux":
        message = "Clusters run only on Linux. From here, use them through --kubeconfig or --context."
        return [Finding("system", Level.OK, message), *tools.kubectl({})]
    return [host.virtualisation(), *essentials(), *routes.check(), *tools.kubectl(await _versions())]


def essentials() -> Iterator[Finding]:
    """The checks that can fail."""
    yield from host.permissions()
    yield host.qemu()
    yield from tools.packages()
    try:
        saved = defaults.load()
    except EXPECTED as error:
        saved = {}
        yield Finding.of_error("config", Level.FAILURE, error)
    yield host.memory(defaults.memory(saved))
    yield from host.disk()
    yield from proxies.check()
    yield _standalone()


def _standalone() -> Finding:
    try:
        layout.check_format()
        control.check()
        up = control.is_up()
    except (BoatyardError, PermissionError) as error:
        return Finding.of_error("standalone", Level.FAILURE, error)
    if up and autostart.is_bypassed():
        message = "Boatyard runs outside its systemd unit, so a shutdown will not save the clusters."
        cure = "Run `boatyard autostart enable` again."
        return Finding("standalone", Level.WARNING, message, cure)
    return Finding(
        "standalone", Level.OK, "Boatyard is up." if up else "Boatyard is down until it is needed."
    )


async def _versions() -> dict[str, str]:
    with suppress(*EXPECTED):
        async with management.connect(Location()) as api:
            return {
                cluster["metadata"]["name"]: version
                for cluster in await api.client.list(CLUSTER, api.namespace)
                if (version := cluster["status"].get("kubernetesVersion"))
            }
    return {}
