"""Runs the host programs that a build needs."""

import asyncio
import os
import platform
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.request import getproxies

from boatyard.errors import BoatyardError, NeedsPerson

IMPORT_INSTEAD = "or build the image on another host and use `boatyard node-image import`"
PATIENCE_MINUTES = 60
TIMED_OUT = 124
PACKAGES = {
    "mmdebstrap": "mmdebstrap",
    "newuidmap": "uidmap",
    "qemu-img": "qemu-utils",
    "qemu-system-x86_64": "qemu-system-x86",
    "setpriv": "util-linux",
    "unshare": "util-linux",
}


class ToolFailed(BoatyardError):
    def __init__(self, doing: str, output: str) -> None:
        super().__init__(f"{doing} failed. It ended with:\n" + "\n".join(output.splitlines()[-12:]))


def require() -> None:
    if platform.machine() != "x86_64":
        raise NeedsPerson("UnsupportedHost", "Node images are for x86-64 only. Use an x86-64 host.")
    missing = sorted({package for program, package in PACKAGES.items() if not shutil.which(program)})
    if missing:
        raise NeedsPerson(
            "MissingTools",
            f"Building a node image needs more programs. Run `sudo apt-get install {' '.join(missing)}`, "
            f"{IMPORT_INSTEAD}.",
        )


async def run(
    doing: str, *command: str | Path, cwd: Path, on_line: Callable[[str], None] = lambda _: None
) -> str:
    """Returns the command's output. Once cancelled, it returns only when the command has ended."""
    process = await asyncio.create_subprocess_exec(
        # If this process is killed, timeout gets a signal and passes it to all that the command started.
        *("setpriv", "--pdeathsig", "TERM", "timeout", f"{PATIENCE_MINUTES}m", *command),
        cwd=cwd,
        # apt reads these in lower case only.
        env=os.environ | {f"{scheme}_proxy": value for scheme, value in getproxies().items()},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    lines = []
    try:
        async for line in process.stdout:
            lines.append(line.decode(errors="replace").rstrip())
            on_line(lines[-1])
        await process.wait()
    except BaseException:
        # The whole group, and not SIGKILL: mmdebstrap's children have files to remove that only they can.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        await process.communicate()
        raise
    output = "\n".join(lines)
    if process.returncode == TIMED_OUT:
        raise ToolFailed(f"{doing}, after {PATIENCE_MINUTES} minutes,", output)
    if process.returncode:
        raise ToolFailed(doing, output)
    return output
