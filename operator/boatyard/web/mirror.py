"""Keeps the tables in step with as much of the management API as the user may see."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from boatyard.api import names
from boatyard.bootstrap.together import together
from boatyard.cli import management
from boatyard.cli.management import Management
from boatyard.cli.options import Target
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.kube import kinds
from boatyard.kube.client import ApiError, Client
from boatyard.kube.kinds import Kind, Object
from boatyard.web import rows
from boatyard.web.tables import Tables

RETRY_SECONDS = 1
PULSE_SECONDS = 10


@dataclass(frozen=True)
class Source:
    table: str
    kind: Kind
    row: Callable[[Object], Object | None]
    namespaced: bool = True
    fields: str = ""


SOURCES = (
    Source("clusters", kinds.CLUSTER, rows.cluster),
    Source("nodes", kinds.NODE_CLAIM, rows.node),
    Source("quotas", kinds.RESOURCE_QUOTA, rows.quota),
    Source("hosts", kinds.HOST, rows.host, namespaced=False),
    Source("pools", kinds.WARM_POOL, rows.warm_pool, namespaced=False),
    Source(
        "events", kinds.EVENT, rows.event, fields=f"involvedObject.apiVersion={names.GROUP}/{names.VERSION}"
    ),
)


async def scope(api: Management, target: Target) -> str | None:
    """The namespace to show. None is all of them."""
    for namespace in [target.namespace] if target.namespace else [None, api.namespace]:
        with _unless_forbidden():
            await api.client.request("GET", kinds.CLUSTER.path(namespace), query={"limit": "1"})
            return namespace
    raise BoatyardError(
        f"You may not list the Clusters of the namespace {api.namespace}. Name your team's with -n."
    )


async def mirror(target: Target, tables: Tables) -> None:
    """Each attempt reads the kubeconfig again, so a new login or a restarted API is picked up."""
    link: Object = {}
    while True:
        try:
            async with management.connect(target) as api:
                namespace = await scope(api, target)
                link = {"server": api.client.server, "namespace": namespace}
                tables.put("link", "api", link)
                followers = (_follow(api.client, source, namespace, tables) for source in SOURCES)
                await together(_take_pulse(api.client), *followers)
        except EXPECTED as error:
            tables.put("link", "api", link | {"error": str(error)})
        await asyncio.sleep(RETRY_SECONDS)


async def _follow(client: Client, source: Source, namespace: str | None, tables: Tables) -> None:
    namespace = namespace if source.namespaced else None
    with _unless_forbidden():
        while True:
            items, version = await client.snapshot(source.kind, namespace, fields=source.fields)
            tables.replace(source.table, {_key(item): source.row(item) for item in items})
            tables.put("access", source.table, {"allowed": True})
            async for change in client.watch(source.kind, namespace, version, fields=source.fields):
                body = change["object"]
                tables.put(
                    source.table, _key(body), None if change["type"] == "DELETED" else source.row(body)
                )
            await asyncio.sleep(RETRY_SECONDS)
    if source.kind == kinds.CLUSTER:
        raise BoatyardError("You may not watch these Clusters. Ask for the role boatyard-tenant.")
    tables.replace(source.table, {})
    tables.put("access", source.table, {"allowed": False})


async def _take_pulse(client: Client) -> None:
    """A watch whose server has vanished stays silent for minutes."""
    while True:
        await asyncio.sleep(PULSE_SECONDS)
        await client.request("GET", f"/apis/{kinds.CLUSTER.api_version}", seconds=PULSE_SECONDS)


def _key(body: Object) -> str:
    return f"{body['metadata'].get('namespace', '')}/{body['metadata']['name']}"


@contextmanager
def _unless_forbidden() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
