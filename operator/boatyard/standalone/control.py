"""Starts and stops standalone mode.

Every command imports this, on any system, so what is heavy or needs Linux is imported later.
"""

import platform
from collections.abc import Callable

from boatyard.errors import BoatyardError


async def up(
    *,
    driver: str | None = None,
    controller: bool = True,
    spares: int | None = None,
    progress: Callable[[str], None],
) -> None:
    """Returns once the API serves Boatyard's kinds and the other programs have been started."""
    require_linux()
    from boatyard.standalone import lifecycle

    await lifecycle.up(driver, controller, spares, progress)


async def down(*, keep_running: bool = False, progress: Callable[[str], None]) -> None:
    require_linux()
    from boatyard.standalone import lifecycle

    await lifecycle.down(keep_running, progress)


def is_up() -> bool:
    """False until the first `up` is nearly through: the stock controllers are ordered last."""
    require_linux()
    from boatyard.standalone import layout
    from boatyard.standalone.orders import Order
    from boatyard.standalone.processes import STOCK_CONTROLLERS, SUPERVISOR, pid

    layout.check_format()
    return pid(SUPERVISOR) is not None and STOCK_CONTROLLERS in Order.read().programs


def pids() -> dict[str, int]:
    """Of the supervisor and each program that is running."""
    require_linux()
    from boatyard.standalone.processes import PROGRAMS, SUPERVISOR, pid

    return {name: holder for name in (SUPERVISOR, *PROGRAMS) if (holder := pid(name))}


def check() -> None:
    """Raises if a program keeps dying. Call it now and then while waiting for the controller."""
    from boatyard.standalone import logs
    from boatyard.standalone.orders import Report

    if is_up() and (failing := Report.read().failing):
        raise logs.failure(failing[0], "keeps failing")


def require_linux(
    otherwise: str = "Standalone mode needs Linux. Name a management API with --kubeconfig or --context.",
) -> None:
    if platform.system() != "Linux":
        raise BoatyardError(otherwise)
