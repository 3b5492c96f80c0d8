"""The page's files, which hold no data, and the API behind them."""

import json
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from boatyard.cli.options import Target
from boatyard.errors import EXPECTED
from boatyard.web import actions, guard
from boatyard.web.tables import Tables

STATIC = Path(__file__).with_name("static")


def site(target: Target, tables: Tables, token: str) -> web.Application:
    app = web.Application()
    guard.protect_site(app)
    app.router.add_get("/", _page)
    app.router.add_static("/static", STATIC)
    app.add_subapp("/api", _api(target, tables, token))
    return app


async def _page(_: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


def _api(target: Target, tables: Tables, token: str) -> web.Application:
    def named(request: web.Request) -> Target:
        return replace(target, namespace=request.match_info["namespace"], profile=request.match_info["name"])

    async def fleet(request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        with suppress(ConnectionError):
            await response.prepare(request)
            async with aclosing(tables.deltas()) as deltas:
                async for delta in deltas:
                    await response.write(json.dumps(delta, separators=(",", ":")).encode() + b"\n")
        return response

    async def change(request: web.Request) -> web.Response:
        warnings = await actions.change(named(request), request.match_info["action"])
        return web.json_response({"warnings": warnings})

    async def kubeconfig(request: web.Request) -> web.Response:
        return web.Response(text=await actions.kubeconfig(named(request)), content_type="application/yaml")

    api = web.Application(middlewares=[_explain])
    guard.require_token(api, token)
    api.router.add_get("/fleet", fleet, allow_head=False)
    api.router.add_get("/clusters/{namespace}/{name}/kubeconfig", kubeconfig)
    api.router.add_post(f"/clusters/{{namespace}}/{{name}}/{{action:{'|'.join(actions.CHANGES)}}}", change)
    return api


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except EXPECTED as error:
        raise web.HTTPUnprocessableEntity(text=str(error)) from error
