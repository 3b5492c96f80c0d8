"""Fences a machine's network, over its monitor."""

from qemu.qmp import QMPClient

from boatyard_drivers.fence import wiring
from boatyard_drivers.fence.pair import filtered_pair
from boatyard_drivers.qemu import monitor
from boatyard_drivers.qemu.folder import Folder

PATIENCE_SECONDS = 3
"""For a check that all of a Host's other work waits on."""


async def runs_unlike(folder: Folder, program: bytes) -> bool:
    """Whether the guest runs, and not behind this filter."""
    async with monitor.conversation(folder, PATIENCE_SECONDS) as qemu:
        status = await qemu.execute("query-status")
        return isinstance(status, dict) and status["running"] and bool(await _due(qemu, program))


async def fence(folder: Folder, program: bytes, seconds: float = 60) -> None:
    async with monitor.conversation(folder, seconds) as qemu:
        if not (commands := await _due(qemu, program)):
            return
        guest, host = filtered_pair(program)
        with guest, host:
            for name, end in zip(wiring.ENDS, (guest, host), strict=True):
                qemu.send_fd_scm(end.fileno())
                await qemu.execute("getfd", {"fdname": name})
        for command in commands:
            await qemu.execute(*command)


async def _due(qemu: QMPClient, program: bytes) -> list[wiring.Command]:
    present = await qemu.execute("human-monitor-command", {"command-line": wiring.QUERY})
    return wiring.commands(str(present), program)
