"""Serves the dashboard until it is interrupted, and opens it in the user's browser."""

import html
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web

from boatyard.cli import management
from boatyard.cli.options import Target
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError
from boatyard.web import mirror, routes
from boatyard.web.tables import Tables

LOOPBACK = "127.0.0.1"


async def serve(target: Target, port: int, *, browse: bool) -> None:
    fragment = {"token": secrets.token_urlsafe(32)}
    async with management.connect(target) as api:
        await mirror.scope(api, target)  # so that a mistake shows in the terminal
        if target.named:
            await api.cluster(target.named)
            fragment["cluster"] = f"{api.namespace}/{target.named}"
    tables = Tables()
    site = routes.site(target, tables, fragment["token"])
    # A page's stream never ends by itself.
    runner = web.AppRunner(site, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        listener = _listen(port)
        await web.SockSite(runner, listener).start()
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/#{urlencode(fragment)}"
        print(address, flush=True)
        note("Whoever opens that address on this machine acts as you. Ctrl-C ends the dashboard.")
        with _opened(address) if browse else nullcontext():
            await mirror.mirror(target, tables)
    finally:
        await runner.cleanup()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise BoatyardError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another, or leave out --port."
        ) from error


@contextmanager
def _opened(address: str) -> Iterator[None]:
    """Every user can read a browser's command line, so it is given a private file that redirects."""
    with tempfile.TemporaryDirectory(prefix="boatyard-dashboard-") as directory:
        file = Path(directory, "open.html")
        file.touch(0o600)
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">')
        # Some browsers are waited for until they exit.
        threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
        yield
