"""The gateway process: one for each home."""

import asyncio
import fcntl
import logging
import os
import resource
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from boatyard import paths
from boatyard.errors import EXPECTED
from boatyard.gateway.protocol import LOCK, LOG
from boatyard.gateway.server import serving
from boatyard_drivers import inotify
from boatyard_drivers.files import make_private


def main() -> None:
    os.umask(0o077)
    home = paths.home()
    make_private(home)
    try:
        # A record lock, never closed: the kernel can then name its holder to `boatyard down`.
        fcntl.lockf(os.open(home / LOCK, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return
    log = RotatingFileHandler(home / LOG, maxBytes=1 << 20, backupCount=1)
    shown = [logging.StreamHandler()] if sys.argv[1:] == ["--log-to-stderr"] else []  # as a pod does
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[log, *shown])
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    asyncio.run(_serve(home))


async def _serve(home: Path) -> None:
    over = asyncio.Event()

    def end_with_the_home(name: str) -> None:
        if name == LOCK and not (home / LOCK).exists():
            over.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, over.set)
    with inotify.watching(home, end_with_the_home):
        async with serving(home):
            await over.wait()


if __name__ == "__main__":
    try:
        main()
    except EXPECTED as error:
        sys.exit(str(error))
