"""A machine's domain, with the hardware that the node image expects."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import libvirt

from boatyard_drivers.accelerator import EMULATED_MODEL, EMULATED_VENDOR, Accelerator
from boatyard_drivers.fence import wiring
from boatyard_drivers.guest import SEED_NAME, mebibytes
from boatyard_drivers.libvirt import volumes
from boatyard_drivers.libvirt.marks import NAMESPACE, PREFIX, Marked, Marks
from boatyard_drivers.libvirt.markup import document, node
from boatyard_drivers.protocol import HostUnfit

_QEMU = "{http://libvirt.org/schemas/domain/qemu/1.0}"


def accelerator(daemon: libvirt.virConnect) -> Accelerator:
    offered = ElementTree.fromstring(daemon.getCapabilities()).findall("guest/arch[@name='x86_64']/domain")
    if not offered:
        raise HostUnfit("libvirt cannot run x86-64 guests. Install qemu-system-x86 on its host.")
    return Accelerator.KVM if any(each.get("type") == "kvm" for each in offered) else Accelerator.EMULATION


def define(daemon: libvirt.virConnect, marks: Marks, replacing: Marked | None = None) -> Marked:
    """With no UUID libvirt refuses a name that is taken, so no other domain can be overwritten."""
    kvm = accelerator(daemon) is Accelerator.KVM
    emulated_cpu = node("cpu", node("model", EMULATED_MODEL, vendor_id=EMULATED_VENDOR), check="none")
    description = document(
        "domain",
        node("name", PREFIX + marks.id),
        *([node("uuid", replacing.domain.UUIDString())] if replacing else []),
        node("metadata", node("boatyard:machine", str(marks), **{"xmlns:boatyard": NAMESPACE})),
        node("memory", mebibytes(marks.size.memory), unit="MiB", dumpCore="off"),
        node("vcpu", marks.size.cpus),
        node("cpu", mode="host-passthrough") if kvm else emulated_cpu,
        *_booting(marks),
        node("features", node("acpi"), node("smm", state="off"), node("vmport", state="off")),
        node("on_reboot", "destroy"),
        node("devices", *_devices(marks)),
        _network(),
        type="kvm" if kvm else "qemu",
    )
    return Marked(daemon.defineXML(description), marks)


def _booting(marks: Marks) -> list[Element]:
    kernel = (node(part, volumes.path(marks, volumes.of_image(marks, part))) for part in ("kernel", "initrd"))
    machine = node("type", "hvm", arch="x86_64", machine="q35")
    seed = node("entry", name=SEED_NAME, file=volumes.path(marks, volumes.of_machine(marks, volumes.SEED)))
    return [node("os", machine, *kernel, node("cmdline", marks.cmdline)), node("sysinfo", seed, type="fwcfg")]


def _devices(marks: Marks) -> list[Element]:
    disk, console = (
        volumes.path(marks, volumes.of_machine(marks, part)) for part in (volumes.DISK, volumes.CONSOLE)
    )
    return [
        node(
            "disk",
            # A full host disk pauses the guest and fails no write.
            node("driver", type="qcow2", cache="writeback", discard="unmap", error_policy="enospace"),
            node("source", file=disk),
            node("target", dev="vda", bus="virtio"),
            _slot(2),
            type="file",
        ),
        node("rng", node("backend", "/dev/urandom", model="random"), _slot(3), model="virtio"),
        node("memballoon", _slot(4), model="virtio", freePageReporting="on"),
        node("controller", type="usb", model="none"),
        node("serial", node("source", path=console, append="on"), type="file"),
    ]


def _slot(number: int) -> Element:
    """On the root bus, which spares the guest a bridge for each device."""
    return node("address", type="pci", bus="0", slot=str(number))


def _network() -> Element:
    """libvirt's own user interface can neither forward ports nor filter. Both are added once QEMU runs."""
    arguments = (
        *wiring.arguments(),
        *("-device", f"virtio-net-pci,netdev={wiring.NIC},romfile=,bus=pcie.0,addr=0x10"),
    )
    return node(f"{_QEMU}commandline", *(node(f"{_QEMU}arg", value=each) for each in arguments))
