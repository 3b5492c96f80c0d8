"""Keeps out other users of this machine, and other sites in the user's browser."""

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{what} 'none'" for what in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def protect_site(site: web.Application) -> None:
    site.middlewares.append(_only_from_itself)
    site.on_response_prepare.append(_add_headers)


def require_token(api: web.Application, token: str) -> None:
    """In a header: a cookie would go to every other port of loopback too."""
    expected = f"Bearer {token}".encode()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, expected):
            raise web.HTTPUnauthorized(text="Open the address that `boatyard dashboard` printed.")
        return await handler(request)

    api.middlewares.append(check)


@web.middleware
async def _only_from_itself(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Any other name has been rebound to this address. Any port will do, for the sake of `ssh -L`."""
    host = request.headers.get("Host", "")
    if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", host):
        raise web.HTTPForbidden(text="The dashboard answers only as 127.0.0.1 or localhost.")
    if request.headers.get("Origin") not in (None, f"http://{host}"):
        raise web.HTTPForbidden(text="The dashboard takes no requests from other sites.")
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
