"""A machine's QEMU process.

It inherits a lock and holds it from before it starts until it ends. So the lock says whether a QEMU is
there, through a killed starter, a reused PID, a zombie or a reboot of the host.
"""

import asyncio
import os
import signal
import socket
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from boatyard_drivers.fence.wiring import HUB_WARNING
from boatyard_drivers.protocol import DriverError
from boatyard_drivers.qemu.folder import Folder
from boatyard_drivers.qemu.locks import is_locked, locked
from boatyard_drivers.sockets import listen_unix

_KILL_SECONDS = 30


def is_alive(folder: Folder) -> bool:
    return is_locked(folder.process_lock)


async def spawn(folder: Folder, command: list[str], incoming: socket.socket | None = None) -> None:
    """The monitor can be connected to at once. `incoming` is where QEMU reads a saved state."""
    folder.pid.unlink(missing_ok=True)
    for path in (folder.process_lock, folder.monitor_lock, folder.log):
        path.touch(0o600)
    async with locked(folder.process_lock) as lock:
        with (
            listen_unix(folder.monitor) as monitor,
            listen_unix(folder.clock) as clock,
            folder.log.open("wb") as log,
        ):
            inherited = [lock, monitor.fileno(), clock.fileno()]
            options = ["-chardev", f"socket,id=monitor,fd={monitor.fileno()},server=on,wait=off"]
            options += ["-mon", "chardev=monitor,mode=control"]
            options += ["-chardev", f"socket,id=clock,fd={clock.fileno()},server=on,wait=off"]
            options += ["-serial", "chardev:clock"]
            if incoming:
                inherited.append(incoming.fileno())
                options += ["-incoming", f"fd:{incoming.fileno()}"]
            # setsid returns at once, leaving QEMU in a session of its own and nobody's child.
            subprocess.run(
                ["/usr/bin/setsid", "--fork", *command, *options],
                cwd=folder.path,
                env={},
                umask=0o077,
                pass_fds=inherited,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=False,
            )
    os.utime(folder.path)  # Tells `changes`, in any process, that there is a new QEMU to watch.


async def ended(folder: Folder) -> None:
    async with _handle(folder) as handle:
        if handle is not None:
            await _readable(handle)


async def kill(folder: Folder) -> None:
    try:
        async with asyncio.timeout(_KILL_SECONDS), _handle(folder) as handle:
            if handle is not None:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                await _readable(handle)
    except TimeoutError:
        raise DriverError(
            f"The QEMU of machine {folder.id} does not end. Check the host's disk, "
            f"or end the process that has `-name {folder.id}` yourself."
        ) from None


def last_words(folder: Folder) -> str:
    with suppress(FileNotFoundError):
        lines = folder.log.read_text(errors="replace").strip().splitlines()
        lines = [line for line in lines if HUB_WARNING not in line]
        return " ".join(line.split(": ", 1)[-1] for line in lines[-3:])
    return ""


@asynccontextmanager
async def _handle(folder: Folder) -> AsyncIterator[int | None]:
    """A pidfd. QEMU has no PID file in its first and last moments, which are waited out."""
    handle = None
    while is_alive(folder) and (handle := _open(folder)) is None:
        await asyncio.sleep(0.01)
    try:
        yield handle
    finally:
        if handle is not None:
            os.close(handle)


def _open(folder: Folder) -> int | None:
    try:
        pid = int(folder.pid.read_text())
        handle = os.pidfd_open(pid)
    except (FileNotFoundError, ProcessLookupError, ValueError):
        return None
    with suppress(OSError):
        if Path(f"/proc/{pid}/cwd").samefile(folder.path):
            return handle
    os.close(handle)
    return None


async def _readable(descriptor: int) -> None:
    ready = asyncio.Event()
    loop = asyncio.get_running_loop()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
