"""kopf does the watching and the login. Its events feed the stores."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import kopf

from boatyard.api.base import Key
from boatyard.controllers.engine.ending import end_on_signals
from boatyard.controllers.engine.store import Store
from boatyard.errors import BoatyardError
from boatyard.kube import client, connection
from boatyard.tasks import spawn

log = logging.getLogger(__name__)
RELIST_SECONDS = 600
RELIST_PAUSE_SECONDS = 5


async def watch(
    stores: Sequence[Store[Any]], kubeconfig: str | None, context: str | None, filled: Callable[[], None]
) -> None:
    """Fills the stores, calls `filled`, and keeps them current until the process is told to end."""
    registry = kopf.OperatorRegistry()
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.queueing.idle_timeout = 0.5
    settings.watching.server_timeout = client.WATCH_SECONDS
    settings.watching.client_timeout = client.WATCH_SECONDS + client.REQUEST_SECONDS
    settings.watching.connect_timeout = 10
    settings.networking.error_backoffs = itertools.repeat(1.0)  # However long the API server is away.

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        access = await connection.load_access(kubeconfig, context)
        session = connection.open_session(access, kubeconfig, context)
        return kopf.AiohttpSession(server=access.server, aiohttp_session=session)

    for store in stores:
        _feed(store, registry, settings)
    # kopf does not say when its first list is complete, and no loop may act on a part of one.
    await asyncio.gather(*(store.relist() for store in stores))
    filled()
    started = asyncio.Event()
    spawn(_take_back_signals(started))
    await kopf.operator(
        registry=registry, settings=settings, standalone=True, clusterwide=True, ready_flag=started
    )


async def _take_back_signals(started: asyncio.Event) -> None:
    """Left to kopf, a signal gives every task 5 s to finish, and the loops never do."""
    await started.wait()
    end_on_signals()


def _feed(store: Store[Any], registry: kopf.OperatorRegistry, settings: kopf.OperatorSettings) -> None:
    group, _, version = store.kind.api_version.rpartition("/")
    if store.labels:
        settings.watching.label_selectors[group, version, store.kind.plural] = store.labels
    if store.fields:
        settings.watching.field_selectors[group, version, store.kind.plural] = store.fields
    relisted = asyncio.Event()
    spawn(_find_deletions(store, relisted))

    async def on_event(event: kopf.RawEvent, **_: Any) -> None:
        body: dict[str, Any] = {
            "apiVersion": store.kind.api_version,
            "kind": store.kind.name,
            **event["object"],
        }
        store.put(body)
        if event["type"] == "DELETED":
            metadata = body["metadata"]
            store.forget(Key(metadata.get("namespace"), metadata["name"]), metadata["uid"], seen_deleted=True)
        elif event["type"] is None:
            relisted.set()

    kopf.on.event(group, version, store.kind.plural, id=store.kind.name, registry=registry)(on_event)


async def _find_deletions(store: Store[Any], relisted: asyncio.Event) -> None:
    """When kopf lists afresh it reports no deletions, and if nothing is left, nothing at all."""
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(relisted.wait(), RELIST_SECONDS)
        await asyncio.sleep(RELIST_PAUSE_SECONDS)
        relisted.clear()
        try:
            await store.relist()
        except BoatyardError as error:
            log.warning("Cannot list %s: %s", store.kind.plural, error)
            relisted.set()
