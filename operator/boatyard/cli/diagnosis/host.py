"""Checks of this host that start no program and wait for nothing, so that `start` can afford them."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from boatyard import paths
from boatyard.api.quantity import GI
from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.cli.management import users_kubeconfigs
from boatyard_drivers.accelerator import Accelerator, detect
from boatyard_drivers.protocol import HostUnfit
from boatyard_drivers.qemu import programs

CPUINFO, KVM = Path("/proc/cpuinfo"), Path("/dev/kvm")
LEAST_DISK, ENOUGH_DISK = GI, 8 * GI
"""Enough is a node image, a cluster's first data and its saved memory."""


def virtualisation() -> Finding:
    """The device is never opened: where the CPU lacks the flags, that can harm the host."""
    if detect(CPUINFO, KVM) is Accelerator.KVM:
        return Finding("virtualisation", Level.OK, "Machines run with KVM.")
    if detect(CPUINFO, Path(os.devnull)) is not Accelerator.KVM:  # with a device that anyone may use
        cause = "The CPU has no vmx or svm flag"
        cure = "Turn on VT-x or AMD-V in the firmware, or nested virtualisation if this host is a VM."
    elif KVM.exists():
        cause, cure = f"You may not use {KVM}", "Run `sudo usermod -aG kvm $USER`, and log in again."
    else:
        cause, cure = f"There is no {KVM}", "Run `sudo modprobe kvm_intel`, or kvm_amd."
    return Finding("virtualisation", Level.WARNING, f"{cause}, so machines are emulated, and slow.", cure)


def qemu() -> Finding:
    try:
        programs.check_installed()
    except HostUnfit as error:
        return Finding.of_error("packages", Level.FAILURE, error)
    return Finding("packages", Level.OK, "QEMU is installed.")


def permissions() -> Iterator[Finding]:
    places = {
        "BOATYARD_HOME": (paths.home(), Level.FAILURE),
        "BOATYARD_CACHE": (paths.cache(), Level.WARNING),
        "KUBECONFIG": (users_kubeconfigs()[0], Level.WARNING),
    }
    writable = True
    for variable, (path, level) in places.items():
        if not os.access(nearest := _nearest(path), os.W_OK):
            writable = False
            cure = f"Make it yours with chown, or set {variable}."
            yield Finding("permissions", level, f"You cannot write to {nearest}.", cure)
    if writable:
        yield Finding("permissions", Level.OK, "The home, the cache and your kubeconfig are writable.")


def memory(wanted: int) -> Finding:
    import psutil  # Not above, as a wake has no use for it.

    total, free = psutil.virtual_memory()[:2]
    needs = f"A cluster asks for {_gibibytes(wanted)} of memory"
    if wanted > total:
        cure = "Ask for less with `boatyard start --memory` or `boatyard config set memory`, down to 1700Mi."
        return Finding("memory", Level.FAILURE, f"{needs}, but this host has only {_gibibytes(total)}.", cure)
    if wanted > free:
        cure = "Stop another cluster or close some programs, or the host may kill its machine."
        return Finding("memory", Level.WARNING, f"{needs}, but only {_gibibytes(free)} is free.", cure)
    return Finding("memory", Level.OK, f"{needs}, and {_gibibytes(free)} is free.")


def disk() -> Iterator[Finding]:
    by_device = {_nearest(path).stat().st_dev: path for path in (paths.cache(), paths.home())}
    for path in by_device.values():
        free = shutil.disk_usage(_nearest(path)).free
        message = f"The disk that holds {path} has {_gibibytes(free)} free."
        if free >= ENOUGH_DISK:
            yield Finding("disk", Level.OK, message)
        else:
            cure = f"Free {_gibibytes(ENOUGH_DISK)} there. `boatyard node-image prune` may help."
            hopeless = free < LEAST_DISK and path == paths.home()
            yield Finding("disk", Level.FAILURE if hopeless else Level.WARNING, message, cure)


def _nearest(path: Path) -> Path:
    """What is there of a path that may be yet to be made."""
    return next(each for each in (path, *path.parents) if os.access(each, os.F_OK))


def _gibibytes(count: int) -> str:
    return f"{count / GI:.1f}".removesuffix(".0") + "Gi"
