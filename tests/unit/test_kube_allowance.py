"""The client against an API that answers with too much, too little or nothing."""

import asyncio
import gzip
import itertools
import json
import time
import tracemalloc
from contextlib import aclosing, asynccontextmanager, suppress

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from boatyard.bootstrap.boots import Boots
from boatyard.bootstrap.observer import Observer
from boatyard.errors import BoatyardError
from boatyard.kube.allowance import TENANT, Allowance, TooLarge
from boatyard.kube.client import MESSAGE_LENGTH, ApiError, Client, Unreachable
from boatyard.kube.kinds import NODE, POD

MEMORY = 1 << 20


@asynccontextmanager
async def api(answer, **options):
    """`answer` gives the chunks of a reply to a request. After a None, it is silent."""

    async def serve(request):
        response = web.StreamResponse(**options)
        await response.prepare(request)
        with suppress(ConnectionError):
            for chunk in answer(request):
                await (asyncio.Event().wait() if chunk is None else response.write(chunk))
        return response

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with TestServer(app) as server:
        address = f"http://{server.host}:{server.port}"
        async with Client(address, aiohttp.ClientSession(), memory=MEMORY) as client:
            yield client


def pod(uid, size=10_000):
    return {"metadata": {"uid": str(uid), "resourceVersion": "1"}, "filler": "x" * size}


def listing(pods):
    return [json.dumps({"metadata": {"resourceVersion": "1"}, "items": list(pods)}).encode()]


def event(kind, body):
    return json.dumps({"type": kind, "object": body}).encode() + b"\n"


def endless(_):
    return itertools.repeat(b" " * 65536)


@pytest.mark.parametrize("status", [200, 500])
async def test_an_endless_reply_is_refused_with_its_path_and_the_limit(status):
    async with api(endless, status=status) as client:
        with pytest.raises(TooLarge, match=r"/api/v1/pods is too large.* 1Mi "):
            await client.list(POD)
        assert not await client.answers()


async def test_a_compressed_reply_counts_as_what_it_unpacks_to():
    packed = gzip.compress(b" " * 4 * MEMORY)
    async with api(lambda _: [packed], headers={"Content-Encoding": "gzip"}) as client:
        with pytest.raises(TooLarge):
            await client.list(POD)


async def test_an_endless_watch_line_is_refused():
    async with api(endless) as client:
        with pytest.raises(TooLarge):
            await anext(client.watch(POD, None, "1"))


async def test_a_followed_list_cannot_grow_without_end():
    pods = []

    def answer(request):
        if "watch" not in request.query:
            yield from listing(pods)
            return
        while len(pods) < 2000:
            pods.append(pod(len(pods)))
            yield event("ADDED", pods[-1])

    sizes = []

    async def follow(client):
        async for objects in client.follow(POD):
            sizes.append(len(objects))

    async with api(answer) as client:
        with pytest.raises(TooLarge):
            await follow(client)
    assert 10 < max(sizes) < 30


async def test_a_small_list_is_followed_however_much_it_changes():
    def answer(request):
        if "watch" not in request.query:
            return listing([])
        return (event(kind, pod(uid)) for uid in range(100) for kind in ("ADDED", "MODIFIED", "DELETED"))

    async with api(answer) as client, aclosing(client.follow(POD)) as changes:
        assert [len(await anext(changes)) for _ in range(301)] == [0, *[1, 1, 0] * 100]


async def test_followed_lists_share_one_allowance_and_give_it_back():
    async with api(lambda _: listing(map(pod, range(15)))) as client:
        async with aclosing(client.follow(POD)) as pods:
            await anext(pods)
            with pytest.raises(TooLarge):
                await anext(client.follow(NODE))
        assert len(await client.list(NODE)) == 15


@pytest.mark.parametrize("part", ["{}", "[]", "[[[]]]", '{"a":{}}', "1e9", '"ab"', f'"\U0001f6a2{"x" * 99}"'])
def test_no_shape_of_json_takes_much_more_memory_than_its_weight(part):
    text = f'{{"items":[{",".join([part] * 2000)}]}}'.encode()
    tracemalloc.start()
    try:
        parsed, weight = Allowance(100 * MEMORY).parse(text, "/")
        used = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert len(parsed["items"]) == 2000
    assert used < 1.25 * weight


@pytest.mark.parametrize("text", [b"<html>", b"[]", b"[" * 5000, b"\xff", b'{"items": [{}'], ids=range(5))
async def test_what_is_not_an_object_is_an_expected_error(text):
    async with api(lambda _: [text]) as client:
        with pytest.raises(BoatyardError, match="not a Kubernetes object"):
            await client.list(POD)


async def test_a_watch_that_goes_silent_is_given_up(monkeypatch):
    monkeypatch.setattr("boatyard.kube.client.WATCH_SECONDS", 0)
    monkeypatch.setattr("boatyard.kube.client.REQUEST_SECONDS", 0.05)
    async with api(lambda _: [None]) as client:
        with pytest.raises(Unreachable):
            await anext(client.watch(POD, None, "1"))


async def test_a_watch_that_ends_at_once_is_not_opened_again_at_once():
    asked = []
    async with api(lambda request: asked.append(request) or []) as client:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(client.watch(POD, None, "1")), 0.2)
    assert len(asked) < 3


async def test_a_flood_of_changes_lets_other_work_in_between():
    async with api(lambda _: [event("ADDED", pod(1, 1)) * 50]) as client:
        async with aclosing(client.watch(POD, None, "1")) as changes:
            await anext(changes)
            turns = []
            asyncio.get_running_loop().call_soon(turns.append, "other")
            await anext(changes)
        assert turns


async def test_changes_past_a_burst_wait_for_their_share_of_the_allowance():
    allowance, began = Allowance(TENANT), time.monotonic()
    for _ in range(12):
        await allowance.pace(TENANT // 10)
    assert time.monotonic() - began >= 0.2


async def test_a_refusal_is_cut_short():
    async with api(lambda _: [b"x" * 100_000], status=403) as client:
        with pytest.raises(ApiError) as refusal:
            await client.list(POD)
    assert len(str(refusal.value)) == MESSAGE_LENGTH


async def test_the_observer_of_a_cluster_tells_which_list_is_too_large():
    def answer(request):
        if "watch" in request.query:
            return []
        return listing(map(pod, range(100 if request.path.endswith("pods") else 0)))

    async def boot():
        return "first"

    async with api(answer) as client, aclosing(Observer(client, Boots(), boot, None).observe()) as seen:
        observation = await anext(seen)
    assert not observation.api
    assert "/api/v1/pods is too large" in observation.trouble
