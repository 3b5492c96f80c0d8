"""The Host `local` and the WarmPool `default`, which standalone mode makes for its user."""

from pathlib import Path

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.kinds import HOST, WARM_POOL, Kind, Object
from boatyard.standalone import layout
from boatyard_drivers.registry import driver_names

LOCAL = "local"
DEFAULT_DRIVER = "qemu"
OPTIONS = {"libvirt": {"options": {"uri": "qemu:///session"}}}


def check_choices(driver: str | None, spares: int | None) -> None:
    if driver is not None and driver not in (known := driver_names()):
        raise BoatyardError(f'There is no driver "{driver}". Choose from: {", ".join(known)}.')
    if driver == "ssh":
        raise BoatyardError(
            "The ssh driver needs an address and a key. Apply a Host that has them: see docs/ssh-hosts.md."
        )
    if spares is not None and spares < 0:
        raise BoatyardError(f"Cannot keep {spares} spares. Ask for 0 or more.")


async def provide_host(client: Client, driver: str | None) -> str | None:
    """Returns the driver of `local`, unless the user has replaced it with other Hosts."""
    drivers = {host["metadata"]["name"]: host["spec"]["driver"] for host in await client.list(HOST)}
    if not drivers:
        drivers[LOCAL] = driver or DEFAULT_DRIVER
        home = Path.home().resolve()
        roots = [{"path": str(home), "namespaces": ["default"]}] if home != home.parent else []
        spec = {"driver": drivers[LOCAL], "mountRoots": roots, **OPTIONS.get(drivers[LOCAL], {})}
        await client.apply(_object(HOST, LOCAL, spec))
    existing: str | None = drivers.get(LOCAL)
    if driver and existing and driver != existing:
        raise BoatyardError(
            f'The Host "{LOCAL}" in {paths.home()} uses the {existing} driver, not {driver}. '
            "Leave out --driver, or set BOATYARD_HOME to another directory."
        )
    return existing


async def provide_spares(client: Client, spares: int | None, driver: str | None) -> None:
    """The default pool is offered once, so that a user who deletes it is rid of it."""
    if spares is not None:
        await client.apply(_object(WARM_POOL, "default", {"size": spares}))
    elif driver != "sim" and not layout.furnished().exists():
        await client.apply(_object(WARM_POOL, "default", {"size": 1, "afterFirstCluster": True}))
    layout.furnished().touch()


def _object(kind: Kind, name: str, spec: Object) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}, "spec": spec}
