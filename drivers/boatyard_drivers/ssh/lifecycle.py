"""The steps of making, starting and changing a node. They block."""

import time
from dataclasses import replace
from pathlib import Path

from boatyard_drivers import guest, rules
from boatyard_drivers.protocol import HostReport, MachineRequest, Power, Size, Stage
from boatyard_drivers.records import Record
from boatyard_drivers.ssh import image
from boatyard_drivers.ssh.link import Link, script
from boatyard_drivers.ssh.marks import Node

ROOM_TO_WORK = 1 << 30
"""The disk that a new node needs beyond its image."""


def report(link: Link) -> HostReport:
    cpus, memory, free_memory, free_disk = map(int, link.call("report", int(time.time())).split()[-4:])
    return HostReport(
        accelerator="container",
        cpus=cpus,
        memory=memory,
        free_memory=free_memory,
        free_disk=free_disk,
        most_machines=1,
    )


def require(link: Link, machine_id: str) -> Node:
    node = link.node()
    if node is None or node.machine.id != machine_id:
        raise rules.missing(machine_id)
    return node


def create(link: Link, request: MachineRequest, images: Path, address: str | None, keep_image: bool) -> None:
    rules.checked_name(request.image)
    marks = Record.launching(request)
    if (earlier := link.node()) and earlier.machine.id == request.id:
        rules.check_owner(earlier.machine, request.installation)
        if earlier.machine.complete:
            return
        # The first size or image may be why it failed.
        marks = replace(earlier.marks, size=request.size, image=request.image)
    disk = guest.cached(images / request.image / "disk.qcow2")
    guest.check_fit(request.size, disk)
    room = request.size.memory, disk.stat().st_size * (1 + keep_image) + ROOM_TO_WORK
    if link.call("claim", request.id, marks, request.image, int(time.time()), *room).endswith("lacks"):
        link.call("receive_image", request.id, request.image, stdin=image.stream(disk))
    seed = guest.seed_archive(request.seed)
    link.call("furnish", request.id, request.image, _flag(keep_image), stdin=[seed])
    _start(link, request.id, marks, address)


def set_power(link: Link, node: Node, power: Power, address: str | None) -> None:
    if power is not Power.RUNNING:
        link.call("pause" if power is Power.PAUSED else "stop", node.machine.id)
    elif not node.machine.complete:
        raise rules.half_made(node.machine.id)
    elif node.machine.power is not Power.RUNNING:
        _start(link, node.machine.id, node.marks, address)


def resize(link: Link, node: Node, size: Size) -> None:
    """The disk grows as the node next starts."""
    rules.check_growth(node.marks.size, size)
    link.call("stop", node.machine.id)
    link.call("mark", node.machine.id, replace(node.marks, size=size))


def mark(link: Link, node: Node, stage: Stage) -> None:
    if node.marks.stage is not stage:
        link.call("mark", node.machine.id, replace(node.marks, stage=stage))


def destroy(link: Link, machine_id: str, keep_image: bool) -> None:
    link.node()  # It raises for marks that are damaged, or a newer Boatyard's.
    link.call("destroy", machine_id, _flag(keep_image))


def _start(link: Link, machine_id: str, marks: Record, address: str | None) -> None:
    scripts = guest.seed_archive({"keeper.sh": script("state", "keeper"), "init.sh": script("init")})
    size = guest.mebibytes(marks.size.disk) << 20, marks.size.cpus, marks.size.memory
    link.call("start", machine_id, marks.image, *size, address or "", guest.SHUTDOWN_SECONDS, stdin=[scripts])


def _flag(value: bool) -> str:
    return "true" if value else "false"
