"""ServesMounts, on a Host that has mountRoots."""

from boatyard.api import conditions
from boatyard.api.host import Host
from boatyard.controllers.engine.run import Run
from boatyard.controllers.mounts.grants import elsewhere
from boatyard_drivers.protocol import Driver

SERVES_MOUNTS = "ServesMounts"


def report(run: Run[Host], driver: Driver) -> None:
    host = run.resource
    if not host.spec.mount_roots:
        conditions.drop(host.status, SERVES_MOUNTS)
    elif driver.capabilities.local:
        run.condition(SERVES_MOUNTS, True, "Local")
    else:
        message = f"{elsewhere(host.metadata.name)} Remove its mountRoots."
        if run.condition(SERVES_MOUNTS, False, "Remote", message):
            run.event("CannotServeMounts", message, warning=True)
