"""Whether the proxies that the environment names are there."""

import os
import socket
from collections.abc import Iterator

from boatyard.cli import proxy_urls
from boatyard.cli.diagnosis.findings import Finding, Level

VARIABLES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")
CONNECT_SECONDS = 3
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PORTS = {"http": 80, "https": 443}


def check(*, loopback_only: bool = False) -> Iterator[Finding]:
    """Loopback answers at once. No message quotes a URL, which may hold a password."""
    proxies = {os.environ[name]: name for name in reversed(VARIABLES) if os.environ.get(name)}
    if not proxies:
        yield Finding("proxy", Level.OK, "No proxy is set.")
    for text, variable in proxies.items():
        if not (url := proxy_urls.parse(text)):
            cure = "Write it as http://HOST:PORT, with any password percent-encoded."
            yield Finding("proxy", Level.FAILURE, f"{variable} is not a proxy's address.", cure)
        elif url.hostname in _LOOPBACK or not loopback_only:
            yield _reach(variable, str(url.hostname), url.port or _PORTS.get(url.scheme, 1080))


def _reach(variable: str, host: str, port: int) -> Finding:
    proxy = f"The proxy {host}:{port}, from {variable},"
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        cure = f"Downloads and image pulls will fail. Start the proxy, or correct or unset {variable}."
        return Finding("proxy", Level.FAILURE, f"{proxy} cannot be reached: {cause}.", cure)
    return Finding("proxy", Level.OK, f"{proxy} accepts connections.")
