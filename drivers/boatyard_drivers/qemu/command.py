"""QEMU's command line. It runs in the machine's directory, so no path of the user's is split at commas.

Saved memory fits only the devices that it was saved with: changing them costs sleeping machines a boot.
"""

from boatyard_drivers import forwards
from boatyard_drivers.accelerator import Accelerator
from boatyard_drivers.fence import wiring
from boatyard_drivers.guest import SEED_NAME, mebibytes
from boatyard_drivers.qemu import programs
from boatyard_drivers.qemu.folder import Folder, Launch

RAM_BLOCK = "ram"
NEWEST_MACHINE_TYPE = "q35"


def build(
    folder: Folder, accelerator: Accelerator, launch: Launch, machine_type: str, *, restoring: bool
) -> list[str]:
    """The guest waits, paused, until it is told to run."""
    size = folder.record().size
    # A private mapping loads pages as they are used, and never writes them back.
    saved = f"memory-backend-file,mem-path={folder.saved_ram.relative_to(folder.path)},share=off"
    ram = saved if restoring else "memory-backend-ram"
    forwarded = (
        f"hostfwd={forwards.rule(guest, port, launch.mesh_address)}" for guest, port in launch.ports.items()
    )
    return [
        programs.find(programs.EMULATOR),
        *("-name", folder.id, "-pidfile", str(folder.pid)),
        *("-S", "-no-reboot", "-nodefaults", "-no-user-config", "-display", "none"),
        *("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"),
        *accelerator.arguments,
        *("-machine", f"{machine_type},memory-backend={RAM_BLOCK},sata=off,smbus=off,smm=off,vmport=off"),
        *("-smp", str(size.cpus), "-m", f"{mebibytes(size.memory)}M"),
        *("-object", f"{ram},id={RAM_BLOCK},size={mebibytes(size.memory)}M,dump=off"),
        *("-kernel", folder.kernel.name, "-initrd", folder.initrd.name),
        *("-append", folder.cmdline.read_text().strip()),
        *("-fw_cfg", f"name={SEED_NAME},file={folder.seed.name}"),
        # Writeback honours the guest's flushes. A full host disk pauses the guest and fails no write.
        *("-drive", f"file={folder.disk.name},format=qcow2,if=none,id=disk,cache=writeback,discard=unmap"),
        *("-device", "virtio-blk-pci,drive=disk,werror=enospc"),
        *wiring.arguments(*forwarded),
        *("-device", f"virtio-net-pci,netdev={wiring.NIC},romfile="),
        *("-device", "virtio-rng-pci"),
        *("-device", "virtio-balloon-pci,free-page-reporting=on"),
        *("-chardev", f"file,id=console,path={folder.console.name},append=on", "-serial", "chardev:console"),
    ]
