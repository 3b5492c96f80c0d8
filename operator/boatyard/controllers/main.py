"""The controller process."""

import asyncio
import gc
import logging
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

import filelock

from boatyard import paths
from boatyard.controllers import lease, logs, metrics, metrics_fleet, metrics_server
from boatyard.controllers.cluster import argocd
from boatyard.controllers.cluster import loop as clusters
from boatyard.controllers.engine import watching
from boatyard.controllers.engine.ending import StartAfresh, ToldToEnd, end_on_signals
from boatyard.controllers.host import leftovers
from boatyard.controllers.host import loop as hosts
from boatyard.controllers.keyring import installation_id
from boatyard.controllers.machinequota import loop as machine_quotas
from boatyard.controllers.mounts import loop as mounts
from boatyard.controllers.nodeclaim import loop as claims
from boatyard.controllers.quotaautoscaler import loop as quota_autoscalers
from boatyard.controllers.settings import Timings, replica
from boatyard.controllers.warmpool import loop as warm_pools
from boatyard.controllers.world import World
from boatyard.errors import EXPECTED, BoatyardError, NeedsPerson
from boatyard.kube.client import Client, NotFound
from boatyard.kube.connection import connect
from boatyard.tasks import spawn
from boatyard_drivers.files import make_private

log = logging.getLogger(__name__)
LOOPS = (
    hosts,
    clusters,
    claims,
    mounts,
    warm_pools,
    machine_quotas,
    quota_autoscalers,
    leftovers,
    argocd,
    metrics_fleet,
)
"""Each has `wire(world)`, which listens to the stores and returns what starts it once they are full."""
MANAGER = "boatyard-controller"
RETRY_SECONDS = 1
RELEASE_SECONDS = 0.7


def run(kubeconfig: str | None, context: str | None) -> None:
    # Or full collections would go over every module and a whole fleet, again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    logs.configure()
    timings = Timings.from_environment()
    make_private(paths.home())
    with _alone_in_the_home(), asyncio.Runner() as runner:
        try:
            runner.run(_control(kubeconfig, context, timings))
        except ToldToEnd:
            asyncio.run(_step_down(kubeconfig, context))
            os._exit(0)  # An ordinary exit would wait for every thread, while another controller acts.
        except StartAfresh as why:
            log.warning("%s Starting afresh.", why)
            _start_afresh(kubeconfig, context)


def _alone_in_the_home() -> AbstractContextManager[object]:
    """Replicas have a name each. Any other controller holds the Lease in its home's name."""
    if replica():
        return nullcontext()
    try:
        return filelock.FileLock(paths.home() / "machines.lock", mode=0o600).acquire(timeout=5)
    except filelock.Timeout:
        raise BoatyardError(
            f"A controller already runs in {paths.home()}. To run your own, use boatyard up --no-controller."
        ) from None


async def _control(kubeconfig: str | None, context: str | None, timings: Timings) -> None:
    end_on_signals()
    connected = asyncio.Event()
    await metrics_server.serve(connected)
    client, installation = await _reach(kubeconfig, context)
    async with client:
        world = World(client, installation, timings)
        starters = [loop.wire(world) for loop in LOOPS]
        connected.set()
        turn = lease.Lease(client, timings.lease_duration)
        await turn.acquire()
        spawn(turn.keep())
        metrics.LEADER.set(1)
        await world.routes.gateway.ensure_running()

        def start() -> None:
            for starter in starters:
                starter()
            log.info("The controller is running")

        try:
            await watching.watch(world.stores, kubeconfig, context, start)
        except NotFound as error:
            raise BoatyardError("Boatyard's CRDs are not installed. Run kubectl apply -f crds/.") from error
        except Exception as error:
            log.warning("Cannot watch: %s", error, exc_info=not isinstance(error, EXPECTED))
            await asyncio.sleep(RETRY_SECONDS)
            raise StartAfresh("The watches have failed.") from error


async def _reach(kubeconfig: str | None, context: str | None) -> tuple[Client, str]:
    """Waits for the API, however long. The kubeconfig is read each time, as it may have been rewritten."""
    said = ""
    while True:
        client = await connect(kubeconfig, context, manager=MANAGER)
        try:
            installation = await installation_id(client)
            if await client.answers():  # Until it is ready, it may deny that Boatyard's kinds exist.
                return client, installation
            why = "it is not ready"
        except NeedsPerson:
            await client.close()
            raise
        except BoatyardError as error:
            why = str(error)
        await client.close()
        if why != said:
            log.warning("Waiting for the management API: %s", said := why)
        await asyncio.sleep(RETRY_SECONDS)


async def _step_down(kubeconfig: str | None, context: str | None) -> None:
    try:
        async with (
            asyncio.timeout(RELEASE_SECONDS),
            await connect(kubeconfig, context, manager=MANAGER) as client,
        ):
            await lease.release(client)
    except EXPECTED as error:
        log.warning("The Lease is left to expire: %s", str(error) or "timed out")
    log.info("The controller has ended")


def _start_afresh(kubeconfig: str | None, context: str | None) -> NoReturn:
    """In the same process, so that it needs no supervisor. No thread or task survives this."""
    chosen = {"kubeconfig": kubeconfig, "context": context}
    flags = [f"--{name}={value}" for name, value in chosen.items() if value]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "boatyard.controllers", *flags])
