"""The one way to run something in a guest: bash over SSH, as root, with the cluster's keys only."""

import asyncio
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import BinaryIO

import paramiko

from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard.bootstrap.protocol import Guest
from boatyard.errors import BoatyardError
from boatyard.login import BROKEN, HANDSHAKE_SECONDS, LoginFailed, transport_to
from boatyard_drivers.protocol import SSH_PORT
from boatyard_drivers.remote.threads import in_own_thread

BOOT_SECONDS = 300
COMMAND_SECONDS = 1500
MOST_RECEIVED = 8 << 20
"""Bytes, in one login."""


class GuestError(BoatyardError):
    """`status` is None if the command did not run to its end. Secrets travel on stdin, so none is in here."""

    def __init__(self, command: str, output: str, status: int | None = None) -> None:
        self.output, self.status = output.strip()[-1800:], status
        super().__init__(f"`{command}` failed in the guest: {self.output or 'it printed nothing'}")


class Shell:
    def __init__(self, transport: paramiko.Transport) -> None:
        self._transport = transport

    async def run(self, *command: str, functions: str = "", stdin: BinaryIO | None = None) -> str:
        """Returns the output. The command may be one of the bash `functions`, which can read $HOST_TIME."""
        script = f'set -euo pipefail\n{functions}\n"$@"'
        try:
            async with asyncio.timeout(COMMAND_SECONDS):
                status, output = await in_own_thread(lambda: self._execute(script, command, stdin))
        except BROKEN as error:
            raise GuestError(shlex.join(command), f"no answer over SSH ({error!r})") from error
        if status != 0:
            raise GuestError(shlex.join(command), output, status)
        return output

    def _execute(self, script: str, command: tuple[str, ...], stdin: BinaryIO | None) -> tuple[int, str]:
        channel = self._transport.open_session(timeout=HANDSHAKE_SECONDS)
        channel.set_combine_stderr(True)
        # Root's login shell is bash, so this needs no second one.
        channel.exec_command(f"HOST_TIME={time.time():.3f}; set -- {shlex.join(command)}\n{script}")
        with suppress(OSError):  # the command ended early, and its output says why
            while stdin and (chunk := stdin.read(2**18)):
                channel.sendall(chunk)
        channel.shutdown_write()
        output = channel.makefile("rb").read().decode(errors="replace")
        if (status := channel.recv_exit_status()) == -1:
            raise EOFError(str(self._transport.get_exception() or "") or "the connection was lost")
        channel.close()
        return status, output


@asynccontextmanager
async def log_in(guest: Guest, keys: ClusterKeys, seconds: float = BOOT_SECONDS) -> AsyncIterator[Shell]:
    """Waits up to `seconds` for the guest to boot. Leaving ends the threads of any cancelled commands."""
    connect = partial(guest.driver.connect, guest.machine_id, SSH_PORT)
    try:
        transport = await transport_to(
            connect, keys.ssh_client, ssh_public_half(keys.ssh_host), seconds, MOST_RECEIVED
        )
    except LoginFailed as error:
        raise GuestError("ssh", str(error)) from error
    with transport:
        yield Shell(transport)
