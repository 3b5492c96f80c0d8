"""The checks that `start` runs in standalone mode, where this host is the one that matters."""

from collections.abc import Iterable
from dataclasses import replace

from boatyard.api import quantity
from boatyard.cli import defaults
from boatyard.cli.diagnosis import host, proxies
from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.cli.management import Management
from boatyard.cli.patches import Wishes
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import HOST, Object
from boatyard.standalone import layout

QEMU = "qemu"


def before_up(driver: str | None) -> str | None:
    """Returns the driver to ask for. A home keeps the one that it began with."""
    _heed(host.permissions())
    if layout.state().exists():
        return driver
    # Of the real drivers only this one works with no options, and libvirt would need QEMU as well.
    driver = driver or defaults.load().get("driver", QEMU)
    if driver == QEMU:
        _heed([host.qemu()])
    return driver


async def before_making(api: Management, wishes: Wishes) -> bool:
    """Returns whether it has said how the cluster will run."""
    if not api.location.standalone or not (local := await _only_qemu_host(api)):
        return False
    wanted = defaults.memory(wishes.sizes) * (wishes.nodes or 1)
    unreachable = (each for each in proxies.check(loopback_only=True) if each.level is not Level.OK)
    _heed(
        [
            host.qemu(),
            *_memory(local, wanted),
            *host.disk(),
            *(replace(each, level=Level.WARNING) for each in unreachable),  # the cache may have all we need
        ]
    )
    note(f"Using the {QEMU} driver. {host.virtualisation()}")
    return True


async def before_changing(api: Management, cluster: Object, wishes: Wishes) -> None:
    """A plain wake asks the API nothing more."""
    status = cluster["status"]
    if not api.location.standalone or status.get("driver") != QEMU:
        return
    if status.get("power") != "Running":
        _heed([host.qemu()])
    if "memory" in wishes.sizes and (local := await _only_qemu_host(api)):
        found = _memory(local, quantity.whole_mebibytes(wishes.sizes["memory"]))
        _heed(each for each in found if each.level is Level.FAILURE)  # what is free leaves out its own


async def _only_qemu_host(api: Management) -> Object | None:
    """With several, it is for the controller to find one that fits."""
    hosts = await api.client.list(HOST)
    return hosts[0] if [each["spec"]["driver"] for each in hosts] == [QEMU] else None


def _memory(local: Object, wanted: int) -> list[Finding]:
    return [] if "memory" in local["spec"].get("capacity", {}) else [host.memory(wanted)]


def _heed(findings: Iterable[Finding]) -> None:
    failures = []
    for finding in findings:
        if finding.level is Level.FAILURE:
            failures.append(str(finding))
        elif finding.level is Level.WARNING:
            note(f"Warning: {finding}")
    if failures:
        raise BoatyardError("\n".join(failures))
