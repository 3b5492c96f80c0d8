"""Calls a plug-in, starting it whenever it is not running."""

import asyncio
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from boatyard_drivers import rules
from boatyard_drivers.feed import Feed
from boatyard_drivers.files import make_private
from boatyard_drivers.plugin import messages
from boatyard_drivers.plugin.process import Process
from boatyard_drivers.protocol import Capabilities, DriverError, DriverSettings, HostUnfit, Machine
from boatyard_drivers.turns import SharedAttempt

QUICK_SECONDS = 30
SLOW_SECONDS = 900
_SLOW = {"create", "set_power", "shut_down", "resize", "destroy"}

T = TypeVar("T")


class Client:
    def __init__(self, program: Path, settings: DriverSettings) -> None:
        self._program, self._settings = program, settings
        self._process: Process | None = None
        self._starting = SharedAttempt(self._start)
        self._closed = False
        self.feed = Feed()
        self.capabilities = Capabilities(pause=False, save=False, resize=False)

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.fault is None

    async def call(self, method: str, answer: TypeAdapter[T], /, **params: Any) -> T:
        if self._closed:
            raise rules.closed()
        process = self._process if self._process and self.is_running else await self._starting.join()
        return await self._ask(process, method, answer, params)

    async def close(self) -> None:
        self._closed = True
        await self._starting.abandon()
        if self._process:
            await self._process.end()

    async def _start(self) -> Process:
        settings = self._settings
        make_private(settings.directory)
        process = Process(self._program, self.feed)
        await process.start()
        params = {
            "protocol": messages.VERSION,
            "directory": str(settings.directory.absolute()),
            "images": str(settings.images.absolute()),
            "options": dict(settings.options),
            "address": settings.address,
            "allowed_ports": settings.allowed_ports,
            "credentials": dict(settings.credentials),
        }
        try:
            greeting = await self._ask(process, "open", messages.GREETING, params)
            if greeting.protocol != messages.VERSION:
                raise HostUnfit(
                    f"The plug-in {self._program.name} speaks protocol {greeting.protocol}, and this "
                    f"Boatyard speaks {messages.VERSION}. Upgrade the older of the two."
                )
        except (DriverError, asyncio.CancelledError):
            process.fail("did not open")
            await process.end()
            raise
        self.capabilities = Capabilities(**greeting.capabilities.model_dump())
        self._process = process
        return process

    async def _ask(self, process: Process, method: str, answer: TypeAdapter[T], params: dict[str, Any]) -> T:
        reply = await process.ask(method, params, SLOW_SECONDS if method in _SLOW else QUICK_SECONDS)
        if reply.error:
            raise self._refusal(reply.error, params)
        if "result" not in reply.model_fields_set:  # Leaving it out must not pass for "no such machine".
            raise self._bad_answer(method, "it has no result")
        try:
            result = answer.validate_python(reply.result)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = ".".join(map(str, ("result", *first["loc"])))
            raise self._bad_answer(method, f"{place}: {first['msg']}") from None
        if isinstance(result, Machine) and result.id != params["id"]:
            raise self._bad_answer(method, f"it was asked for {params['id']}, and gave {result.id}")
        return result

    def _bad_answer(self, method: str, problem: str) -> DriverError:
        return DriverError(f'The plug-in {self._program.name} gave a bad answer to "{method}" ({problem}).')

    def _refusal(self, failure: messages.Failure, params: dict[str, Any]) -> DriverError:
        if failure.kind == "NoSuchMachine" and "id" in params:
            return rules.missing(params["id"])
        if failure.kind == "NotRunning" and "id" in params:
            return rules.not_running(params["id"])
        text = failure.message
        for secret in (*self._settings.credentials.values(), *params.get("seed", {}).values()):
            if secret := secret.strip():
                text = text.replace(secret, "[hidden]")
        kind = HostUnfit if failure.kind == "HostUnfit" else DriverError
        return kind(f"{self._program.name}: {text[: messages.LONGEST_TEXT]}")
