"""The gateway's route to the cluster."""

from urllib.parse import urlsplit

from boatyard.bootstrap.keys import ssh_public_half
from boatyard.controllers.apps.ports import Ports
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.gateway.protocol import Route, SshKeys, State
from boatyard_drivers.protocol import Power


async def route(run: ClusterRun) -> None:
    host, claim = run.host, run.control_plane
    if claim and claim.awake:
        state = State.OPEN
    elif run.wakeable or (claim and claim.spec.power is Power.RUNNING):
        state = State.HELD
    else:
        state = State.CLOSED
    wanted = urlsplit(run.status.endpoint or "").port or 0
    ports = Ports(run)
    forwards = ports.forwards()
    keys = run.world.keyring[run.identity] if forwards else None
    port = await run.world.routes.set(
        Route(
            identity=run.identity,
            port=wanted,
            driver=host.spec.driver,
            settings=run.world.drivers[host.metadata.name].settings,
            address=run.world.routes.address,
            machine_id=run.status.machine_id or "",
            state=state,
            forwards=forwards,
            keys=SshKeys(keys.ssh_client, ssh_public_half(keys.ssh_host)) if keys else None,
        )
    )
    ports.record(run.world.routes.bound[run.identity])
    run.status.endpoint = f"https://{run.world.routes.address}:{port}"
    if wanted and port != wanted:
        message = f"Port {wanted} was taken, so the cluster is now at {port}. Fetch its kubeconfig again."
        run.event("EndpointMoved", message, warning=True)
