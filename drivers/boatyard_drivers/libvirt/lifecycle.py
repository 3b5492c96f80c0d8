"""Makes, resizes and destroys machines. The domain, which has the marks, comes first and goes last."""

import io
from contextlib import suppress
from dataclasses import replace

import libvirt

from boatyard_drivers import guest, rules
from boatyard_drivers.libvirt import marks, power, volumes
from boatyard_drivers.libvirt.definition import define
from boatyard_drivers.libvirt.images import Images
from boatyard_drivers.libvirt.link import Link
from boatyard_drivers.libvirt.marks import Marked
from boatyard_drivers.libvirt.network import Network
from boatyard_drivers.protocol import MachineRequest, Size


def create(link: Link, images: Images, request: MachineRequest, network: Network) -> Marked:
    machine = marks.find(link.daemon, request.id)
    if machine:
        rules.check_owner(power.describe(machine), request.installation)
        if machine.marks.complete:
            return machine
    if not (machine and machine.domain.isActive()):
        machine = _furnish(link, images, request, machine)
    power.run(machine, network)
    machine.change(complete=True)
    return machine


def resize(link: Link, machine: Marked, size: Size, network: Network) -> Marked:
    rules.check_growth(machine.marks.size, size)
    power.shut_down(machine, network)
    pool = volumes.Pool(link, machine.marks.directory)
    pool.grow(volumes.of_machine(machine.marks, volumes.DISK), guest.mebibytes(size.disk) << 20)
    return define(link.daemon, replace(machine.marks, size=size), replacing=machine)


def destroy(link: Link, machine: Marked) -> None:
    with suppress(libvirt.libvirtError):  # On a full disk it must still go.
        machine.change(complete=False)
    _empty(link, machine)
    machine.domain.undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA)


def _furnish(link: Link, images: Images, request: MachineRequest, earlier: Marked | None) -> Marked:
    """An earlier attempt holds nothing yet, and its size or image may be why it failed."""
    image = images.cache / rules.checked_name(request.image)
    guest.check_fit(request.size, guest.cached(image / volumes.DISK))
    cmdline = guest.cached(image / "cmdline").read_text().strip()
    made = marks.Marks.launching(request, id=request.id, cmdline=cmdline, directory=str(link.directory))
    pool = volumes.Pool(link, made.directory)  # First, since destroying the machine will need it too.
    if earlier:
        made = replace(made, stage=earlier.marks.stage, created=earlier.marks.created)
        _empty(link, earlier)
    machine = define(link.daemon, made, replacing=earlier)
    images.provide(link, pool, made)
    base = volumes.path(made, volumes.of_image(made, volumes.DISK))
    pool.add(volumes.of_machine(made, volumes.DISK), guest.mebibytes(made.size.disk) << 20, base)
    pool.add(volumes.of_machine(made, volumes.CONSOLE))
    pool.upload(volumes.of_machine(made, volumes.SEED), io.BytesIO(guest.seed_archive(request.seed)))
    return machine


def _empty(link: Link, machine: Marked) -> None:
    power.kill(machine)
    pool = volumes.Pool(link, machine.marks.directory)
    pool.delete(*pool.names(volumes.of_machine(machine.marks, "")))
