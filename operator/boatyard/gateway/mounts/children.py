"""Processes that never outlive their reason, nor the gateway."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any


@asynccontextmanager
async def child(*command: str, **options: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    # One that survived a killed gateway would go on serving files after their root was withdrawn.
    process = await asyncio.create_subprocess_exec("setpriv", "--pdeathsig", "KILL", *command, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
