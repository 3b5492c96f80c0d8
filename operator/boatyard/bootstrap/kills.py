"""Watches a cluster for processes that were killed for want of memory."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from boatyard.bootstrap.together import together
from boatyard.kube.allowance import TooLarge
from boatyard.kube.client import Client
from boatyard.kube.kinds import EVENT, POD, Kind, Object
from boatyard.policy import shortages

DELAY_SECONDS = 30
"""A cluster that is starting or waking has no CPU to spare, and both kinds of evidence keep."""
PAUSE_SECONDS = 2
"""A review reads every pod, so a burst of changes shares one."""
_WATCHED = {POD: {}, EVENT: {"namespace": "default", "fields": "reason=SystemOOM"}}


async def watch(client: Client, report: Callable[[Sequence[shortages.Kill]], None]) -> None:
    seen: dict[Kind, Mapping[str, Object]] = {}
    changed = asyncio.Event()

    async def follow(kind: Kind) -> None:
        async for objects in client.follow(kind, **_WATCHED[kind]):
            seen[kind] = objects
            if len(seen) == len(_WATCHED):
                changed.set()

    async def review() -> None:
        while await changed.wait():
            changed.clear()
            pods, events = list(seen[POD].values()), list(seen[EVENT].values())
            report(await asyncio.to_thread(shortages.kills, pods, events))
            await asyncio.sleep(PAUSE_SECONDS)

    await asyncio.sleep(DELAY_SECONDS)
    with suppress(TooLarge):  # A cluster with very many pods is still well; only its kills go unseen.
        await together(review(), *map(follow, _WATCHED))
