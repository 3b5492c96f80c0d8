"""The Hosts on which the main job is tested. Each is a context manager of a rig."""

from contextlib import contextmanager
from functools import partial

import pytest

from tests.contract.libvirtd import libvirtd
from tests.e2e.real import virtual_machines
from tests.e2e.site import Site
from tests.e2e.ssh_site import ssh_site


def on_qemu(rig):
    def files():
        return [path for path in (rig.home / "machines").rglob("*") if path.is_file() and path.stat().st_size]

    return Site(spec={"driver": "qemu"}, running=partial(virtual_machines, rig), leftovers=files)


def on_libvirt(server, remote):
    def leftovers():
        """Node images stay, for the next machine."""
        volumes = [name for name in server.volumes() if not name.startswith("image.")]
        return [*server.virsh("list", "--all", "--name").split(), *volumes, *server.home.rglob("*.save")]

    options, credentials = server.host_spec(remote)
    spec = {"driver": "libvirt", "options": options}
    return Site(spec=spec, credentials=credentials, running=server.qemus, leftovers=leftovers)


@contextmanager
def qemu_site(rig):
    yield on_qemu(rig)


@contextmanager
def libvirt_site(_rig, remote):
    with libvirtd() as server:
        yield on_libvirt(server, remote)


SITES = [
    pytest.param(qemu_site, id="qemu"),
    pytest.param(partial(libvirt_site, remote=False), id="libvirt-local", marks=pytest.mark.slow),
    pytest.param(partial(libvirt_site, remote=True), id="libvirt-remote", marks=pytest.mark.slow),
    pytest.param(ssh_site, id="ssh", marks=pytest.mark.slow),
]
