"""The steps of `up` and `down`."""

import asyncio
import errno
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import aiohttp
from filelock import FileLock, Timeout

from boatyard.errors import BoatyardError
from boatyard.kube.client import Client, Unreachable
from boatyard.kube.connection import connect
from boatyard.standalone import binaries, commands, layout, local, logs, parking, processes
from boatyard.standalone.install import install
from boatyard.standalone.orders import Order, Report
from boatyard.standalone.processes import API_SERVER, CONTROLLER, ETCD, PROGRAMS, SUPERVISOR

Progress = Callable[[str], None]

START_SECONDS = 90
POLL_SECONDS = 0.04
NEARLY_READY = (
    "/readyz?exclude=poststarthook/rbac/bootstrap-roles"
    "&exclude=poststarthook/scheduling/bootstrap-system-priority-classes"
)
"""A new server takes a second or two to write these, which an admin can spend installing our kinds."""


async def up(driver: str | None, controller: bool, spares: int | None, progress: Progress) -> None:
    local.check_choices(driver, spares)
    layout.prepare()
    async with _turn(progress):
        await binaries.provide(progress)
        starting = processes.pid(SUPERVISOR) is None
        try:
            await _start_api(starting, progress)
            await _furnish(driver, spares)
            await _wait_for(API_SERVER, _api_is_ready)
            # Only now, so that the garbage collector finds every kind at its first look.
            await _obeyed(Order.give([name for name in PROGRAMS if controller or name != CONTROLLER]))
        except BaseException as error:
            if starting:
                _stop_everything()
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise logs.full_disk() from error
            raise
        if not controller:
            await asyncio.to_thread(processes.stop, CONTROLLER)


async def down(keep_running: bool, progress: Progress) -> None:
    layout.check_format()
    if not layout.state().exists():
        await asyncio.to_thread(_stop_everything)  # a foreground controller may have left a gateway
        return
    async with _turn(progress):
        if not keep_running and (processes.pid(SUPERVISOR) or processes.pid(API_SERVER)):
            await _save_machines(progress)
        await asyncio.to_thread(_stop_everything)


@asynccontextmanager
async def _turn(progress: Progress) -> AsyncIterator[None]:
    lock = FileLock(layout.state() / "turn.lock")

    def taken() -> bool:
        with suppress(Timeout):
            lock.acquire(blocking=False)
        return lock.is_locked

    if not taken():
        progress("Waiting for another `boatyard up` or `boatyard down`")
        while not taken():
            await asyncio.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


async def _start_api(starting: bool, progress: Progress) -> None:
    # A new order also ends any back-off.
    order = Order.give(sorted({ETCD, API_SERVER, *([] if starting else Order.read().programs)}))
    if starting:
        progress("Starting the management API")
        processes.launch(SUPERVISOR, commands.command(SUPERVISOR), commands.environment(SUPERVISOR))
    await _obeyed(order)
    await _wait_for(API_SERVER, lambda: _api_is_ready(NEARLY_READY))


async def _api_is_ready(path: str = "/readyz") -> bool:
    for name in Report.read().failing:
        if name in (ETCD, API_SERVER):
            raise logs.failure(name, "does not start")
    async with await _connect() as client:  # anew each time, as the port may change
        return await client.answers(path, seconds=1)


async def _obeyed(order: Order) -> None:
    async def reported() -> bool:
        return Report.read().order == order.id

    await _wait_for(SUPERVISOR, reported)


async def _wait_for(name: str, ready: Callable[[], Awaitable[bool]]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not await ready():
        if processes.pid(SUPERVISOR) is None:
            raise logs.failure(SUPERVISOR, "has ended")
        if time.monotonic() > deadline:
            raise logs.failure(name, f"is not ready after {START_SECONDS} s")
        await asyncio.sleep(POLL_SECONDS)


async def _furnish(driver: str | None, spares: int | None) -> None:
    try:
        async with asyncio.timeout(START_SECONDS), await _connect() as client:
            await install(client)
            await local.provide_spares(client, spares, await local.provide_host(client, driver))
            await parking.unpark(client)
    except (TimeoutError, aiohttp.ClientError):
        raise logs.failure(API_SERVER, "does not serve Boatyard's kinds") from None


async def _save_machines(progress: Progress) -> None:
    async with await _connect() as client:
        try:
            await parking.park(client)
            supervised = processes.pid(SUPERVISOR) and CONTROLLER in Order.read().programs
            if supervised or processes.pid(CONTROLLER):
                await parking.wait_until_saved(client, progress)
        except Unreachable as error:
            raise BoatyardError(
                "The management API does not answer, so the clusters cannot be saved. Run `boatyard up` "
                "and try again, or leave them running with `boatyard down --keep-running`."
            ) from error
        except BaseException:
            await parking.unpark(client)
            raise


async def _connect() -> Client:
    return await connect(layout.own_kubeconfig(), manager="boatyard-standalone")


def _stop_everything() -> None:
    processes.stop(SUPERVISOR)
    processes.stop_programs()
