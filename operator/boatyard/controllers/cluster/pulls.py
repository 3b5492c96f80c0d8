"""PullsBlocked, a warning: a proxy or mirror is on a port of the host that its guests may not reach."""

import json

from boatyard.api import conditions
from boatyard.api.base import Key
from boatyard.api.cluster import ClusterSpec
from boatyard.api.stock import Secret
from boatyard.bootstrap.network import host_port
from boatyard.controllers import pulls
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.controllers.world import World

CLOSED = "HostPortClosed"


def report(run: ClusterRun) -> None:
    if message := _closed_port(run):
        if run.condition(conditions.PULLS_BLOCKED, True, CLOSED, message):
            run.event(CLOSED, message, warning=True)
    else:
        conditions.drop(run.status, conditions.PULLS_BLOCKED)


def follow_secrets(world: World) -> None:
    users = world.clusters.index(pulls.secret_key)

    def secret_changed(secret: Secret, *_: object) -> None:
        for cluster in users[secret.key]:
            world.cluster_loop.wake(cluster.key)

    world.secrets.listen(secret_changed)


def _closed_port(run: ClusterRun) -> str | None:
    wanted = {port: f"{what} {url}" for what, url in _urls(run.spec) if (port := host_port(url))}
    for name in sorted({claim.spec.host for claim in run.claims}) if wanted else ():
        host = run.world.hosts.get(Key(None, name))
        allowed = set(host.spec.allowed_ports or ()) if host else wanted.keys()
        if closed := sorted(wanted.keys() - allowed):
            patch = json.dumps({"spec": {"allowedPorts": sorted({*allowed, *closed})}})
            return (
                f'Pulls cannot use the {wanted[closed[0]]}: the Host "{name}" keeps guests off that port of '
                f"its loopback. To open it to every cluster there, run this against the management API: "
                f"kubectl patch host {name} --type merge -p '{patch}'"
            )
    return None


def _urls(spec: ClusterSpec) -> list[tuple[str, str]]:
    proxies = (spec.proxy.https_proxy, spec.proxy.http_proxy) if spec.proxy else ()
    mirrors = [("mirror", url) for urls in (spec.registry_mirrors or {}).values() for url in urls]
    return [*mirrors, *(("proxy", url) for url in proxies if url)]
