"""The stores' watches, through a relay to the real API server."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web
from aiohttp.test_utils import TestServer, unused_port

from boatyard.api.base import Stored
from boatyard.controllers.engine import watching
from boatyard.controllers.engine.store import Store
from boatyard.kube import client, kinds
from boatyard.kube.connection import connect


def test_a_watch_that_goes_silent_is_resumed(rig, namespace, tmp_path, monkeypatch):
    """It also goes round the environment's proxy."""
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{unused_port()}")
    monkeypatch.setattr(client, "WATCH_SECONDS", 1)
    monkeypatch.setattr(client, "REQUEST_SECONDS", 0)
    monkeypatch.setattr(watching, "RELIST_PAUSE_SECONDS", 600)
    asyncio.run(miss_and_catch_up(rig.home / "kubeconfig", tmp_path / "kubeconfig", namespace))


async def miss_and_catch_up(direct, relayed, namespace):
    silent, seen = asyncio.Event(), asyncio.Event()

    async def relay(request):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        if "watch" in request.query and not silent.is_set():
            silent.set()
            await asyncio.Event().wait()
        async with api.session.get(api.server + request.path_qs) as answer:
            with suppress(ConnectionError):
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
        return response

    app = web.Application()
    app.router.add_get("/{path:.*}", relay)
    async with await connect(direct) as api, TestServer(app) as server:
        relayed.write_text(json.dumps(kubeconfig(f"http://{server.host}:{server.port}")))
        store = Store(api, kinds.CONFIG_MAP, Stored, fields=f"metadata.name={namespace}")
        store.listen(lambda *_: seen.set())
        task = asyncio.create_task(watching.watch([store], str(relayed), None, lambda: None))
        try:
            async with asyncio.timeout(30):
                await silent.wait()
                metadata = {"name": namespace, "namespace": namespace}
                await api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
                await seen.wait()
        finally:
            task.cancel()
            await asyncio.wait([task])
    assert [each.metadata.name for each in store] == [namespace]


def kubeconfig(server):
    return {
        "clusters": [{"name": "a", "cluster": {"server": server}}],
        "users": [{"name": "a", "user": {"token": "unused"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    }
