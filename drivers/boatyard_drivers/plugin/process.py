"""One run of a plug-in. Its first fault ends it, and fails the calls that it had not answered."""

import asyncio
import itertools
import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError
from pydantic_core import to_json

from boatyard_drivers.feed import Feed
from boatyard_drivers.plugin import messages
from boatyard_drivers.protocol import DriverError, HostUnfit

_GRACE_SECONDS = 2
_GUARD = "read _; kill -KILL 0"
"""Leads the plug-in's process group. Its input closes however this process ends, even by exec or SIGKILL."""


class Process(asyncio.SubprocessProtocol):
    def __init__(self, program: Path, feed: Feed) -> None:
        self._program, self._feed = program, feed
        self._ids = itertools.count(1)
        self._unanswered: dict[int, asyncio.Future[messages.Reply | None]] = {}
        self._partial = bytearray()
        self._exited = asyncio.Event()
        self.fault: str | None = None

    async def start(self) -> None:
        self._guard = subprocess.Popen(["/bin/sh", "-c", _GUARD], stdin=subprocess.PIPE, process_group=0)
        try:
            await self._launch()
        except BaseException:
            self._kill()
            raise

    async def _launch(self) -> None:
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                self._program,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None,
                process_group=self._guard.pid,
                umask=0o077,
            )
        except OSError as error:
            raise HostUnfit(f"{self._program} cannot be run: {error.strerror}. Check its #! line.") from None

    async def ask(self, method: str, params: Mapping[str, Any], seconds: float) -> messages.Reply:
        if self.fault is None:
            number = next(self._ids)
            answer = self._unanswered[number] = asyncio.Future[messages.Reply | None]()
            self._stdin.write(to_json({"id": number, "method": method, "params": params}) + b"\n")
            # A timer, so that a call that was cancelled still shows up a plug-in that hangs.
            timer = answer.get_loop().call_later(
                seconds, self.fail, f'did not answer "{method}" within {seconds:g} s'
            )
            answer.add_done_callback(lambda _: timer.cancel())
            if reply := await asyncio.shield(answer):
                return reply
        raise DriverError(self.fault)

    def fail(self, what: str) -> None:
        """`what` never quotes the plug-in, which may be echoing a credential."""
        if self.fault is not None:
            return
        self.fault = f"The plug-in {self._program.name} {what}. The next call starts it again."
        self._kill()
        if self._transport.get_returncode() is None:  # It may have left the group.
            with suppress(ProcessLookupError):
                os.kill(self._transport.get_pid(), signal.SIGKILL)
        for answer in self._unanswered.values():
            answer.set_result(None)
        self._unanswered.clear()
        self._feed.interrupt(self.fault)

    async def end(self) -> None:
        """Closing its input asks it to."""
        self._stdin.close()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._exited.wait(), _GRACE_SECONDS)
        finally:
            self.fail("was closed")
        await self._exited.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._collect(end)
            self._heed(bytes(self._partial))
            self._partial.clear()
        self._collect(rest)

    def process_exited(self) -> None:
        self.fail(f"ended with status {self._transport.get_returncode()}; its stderr is in Boatyard's log")
        self._transport.close()
        self._exited.set()

    def _kill(self) -> None:
        if self._guard.returncode is None:  # Until it is reaped, no other group can have its number.
            with self._guard:
                os.killpg(self._guard.pid, signal.SIGKILL)

    def _collect(self, data: bytes) -> None:
        if len(self._partial) + len(data) > messages.LONGEST_LINE:
            self.fail(f"printed a line of over {messages.LONGEST_LINE >> 20} MiB")
        else:
            self._partial += data

    def _heed(self, line: bytes) -> None:
        if self.fault is not None:
            return
        try:
            message = messages.LINE.validate_json(line)
        except ValidationError:
            self.fail("printed something that is not a reply; its logs belong on stderr")
            return
        if isinstance(message, messages.Changed):
            self._feed.publish(message.changed)
        elif answer := self._unanswered.pop(message.id, None):
            answer.set_result(message)
        else:
            self.fail("answered a call that was not made")
