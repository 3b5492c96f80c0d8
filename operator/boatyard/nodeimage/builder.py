"""The last stage of a build: a VM with no network, in which containerd unpacks the container images."""

import shutil
from pathlib import Path

from boatyard.nodeimage import recipe, tools
from boatyard.nodeimage.archives import write_tar
from boatyard.sources.cache import Progress
from boatyard_drivers import accelerator
from boatyard_drivers.qemu.threads import in_thread

COMPLETE = "The node image is complete"
STOCK_ROLES = "stock-roles"
DISK_SIZE = "3G"


async def finish(directory: Path, debian: Path, progress: Progress) -> None:
    """Adds the disk and what boots it to a directory that holds kubernetes.tar and the stock roles."""
    cmdline = (recipe.GUEST / "cmdline").read_text().strip()
    await in_thread(_lay_out, directory, debian, cmdline)
    disk = ("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", debian / "disk.raw", "work.qcow2")
    await tools.run("Making the builder's disk", *disk, DISK_SIZE, cwd=directory)

    progress(f"Unpacking container images in a VM ({accelerator.detect()})")
    await _run_vm(directory, cmdline)

    progress("Writing the node image")
    flatten = ("qemu-img", "convert", "-O", "qcow2", "work.qcow2", "disk.qcow2")
    await tools.run("Writing the disk", *flatten, cwd=directory)
    (directory / "disk.qcow2").chmod(0o600)
    for name in ("work.qcow2", "guest.tar"):
        await in_thread((directory / name).unlink)


def _lay_out(directory: Path, debian: Path, cmdline: str) -> None:
    for name in ("kernel", "initrd"):
        shutil.copyfile(debian / name, directory / name)
    (directory / "cmdline").write_text(f"{cmdline} -- /usr/local/sbin/boatyard-init")
    roles = recipe.files(directory / STOCK_ROLES)
    shutil.rmtree(directory / STOCK_ROLES)
    files = recipe.files(recipe.GUEST / "root")
    files |= {f"opt/kubernetes/{STOCK_ROLES}/{name}": content for name, content in roles.items()}
    write_tar(directory / "guest.tar", {**files, "finish": recipe.GUEST / "finish"})


async def _run_vm(directory: Path, cmdline: str) -> None:
    first_process = '/bin/sh -c "tar -xmf /dev/vdb -C / && exec /finish"'
    command = [
        *await _without_network(directory),
        *("qemu-system-x86_64", *accelerator.detect().arguments),
        *("-machine", "q35", "-smp", "2", "-m", "1536", "-nodefaults", "-no-user-config", "-no-reboot"),
        *("-nic", "none", "-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci"),
        *("-kernel", "kernel", "-initrd", "initrd", "-append", f"{cmdline} panic=-1 -- {first_process}"),
        # A build that is cut short is thrown away, so nothing needs to reach the host's disk yet.
        *("-drive", "if=virtio,format=qcow2,file=work.qcow2,cache=unsafe,discard=unmap"),
        *("-drive", "if=virtio,format=raw,file=guest.tar,readonly=on"),
        *("-drive", "if=virtio,format=raw,file=kubernetes.tar,readonly=on"),
    ]
    console = await tools.run("The builder VM", *command, cwd=directory)
    if COMPLETE not in console:
        raise tools.ToolFailed("The builder VM", console.partition("Kernel panic")[0])


async def _without_network(directory: Path) -> tuple[str, ...]:
    """A prefix that gives a command an empty network namespace, where this user may make one."""
    for prefix in (("unshare", "--net"), ("unshare", "--map-current-user", "--net")):
        try:
            await tools.run("Unsharing", *prefix, "true", cwd=directory)
        except tools.ToolFailed:
            continue
        return prefix
    return ()
