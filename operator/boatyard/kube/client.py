"""Plain JSON over aiohttp. The generated client's models cost 17 times as much to parse."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any, Self

import aiohttp
from aiohttp.http_exceptions import LineTooLong

from boatyard.errors import BoatyardError
from boatyard.kube.allowance import TENANT, Allowance
from boatyard.kube.kinds import Kind, Object

REQUEST_SECONDS = 30
REQUESTS_AT_ONCE = 32
WATCH_SECONDS = 300
"""The server ends a watch after this long, so one that outlasts it has gone silent."""
REOPEN_SECONDS = 1
"""The least time between one watch and the next, should the server end each at once."""
MESSAGE_LENGTH = 8000


class ApiError(BoatyardError):
    def __init__(self, code: int, message: str, details: Object | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = details or {}


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    """The object exists already, has changed since it was read, or has fields that another manager owns."""


class Unreachable(BoatyardError):
    pass


class Client:
    def __init__(
        self, server: str, session: aiohttp.ClientSession, *, manager: str = "boatyard", memory: int = TENANT
    ) -> None:
        """Takes over `session`, which carries the credentials. `manager` is the field manager.

        A reply that needs more than `memory` bytes is TooLarge, as are followed lists that do so together.
        """
        self.server = server
        self.session = session
        self.manager = manager
        self._turn = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._allowance = Allowance(memory)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.session.close()

    async def get(self, kind: Kind, name: str, namespace: str | None = None) -> Object | None:
        try:
            return await self.request("GET", kind.path(namespace, name))
        except NotFound:
            return None

    async def list(
        self, kind: Kind, namespace: str | None = None, *, labels: str = "", fields: str = ""
    ) -> Sequence[Object]:
        return (await self.snapshot(kind, namespace, labels=labels, fields=fields))[0]

    async def snapshot(
        self, kind: Kind, namespace: str | None = None, *, labels: str = "", fields: str = ""
    ) -> tuple[Sequence[Object], str]:
        """The objects, and the resourceVersion at which they were all true."""
        return _listed(
            kind, await self.request("GET", kind.path(namespace), query=_selectors(labels, fields))
        )

    async def create(self, body: Object) -> Object:
        path = Kind.of(body).path(body["metadata"].get("namespace"))
        return await self.request("POST", path, body, query=self._writing())

    async def apply(self, body: Object, *, force: bool = True, dry_run: bool = False) -> Object:
        """Server-side apply."""
        path = Kind.of(body).path(body["metadata"].get("namespace"), body["metadata"]["name"])
        query = self._writing() | {"force": str(force).lower()} | ({"dryRun": "All"} if dry_run else {})
        return await self.request("PATCH", path, body, query=query, media="application/apply-patch+yaml")

    async def patch(
        self,
        kind: Kind,
        name: str,
        namespace: str | None,
        patch: Object | Sequence[Object],
        *,
        subresource: str = "",
    ) -> Object:
        """A mapping is a merge patch, and a sequence a JSON patch."""
        path = kind.path(namespace, name) + (f"/{subresource}" if subresource else "")
        media = f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"
        return await self.request("PATCH", path, patch, query=self._writing(), media=media)

    async def delete(
        self, kind: Kind, name: str, namespace: str | None = None, *, uid: str | None = None
    ) -> Object | None:
        """Returns the object if it lingers. With `uid`, a newer object of the same name is left alone."""
        options = {"preconditions": {"uid": uid}} if uid else None
        try:
            answer = await self.request("DELETE", kind.path(namespace, name), options)
        except (NotFound, Conflict):
            return None
        return answer if answer.get("metadata", {}).get("deletionTimestamp") else None

    async def follow(
        self, kind: Kind, namespace: str | None = None, *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[Mapping[str, Object]]:
        """All that match, by uid: now, and after each change. Raises if the connection fails."""
        path, selectors = kind.path(namespace), _selectors(labels, fields)
        while True:
            listed, weight = await self._exchange("GET", path, REQUEST_SECONDS, params=selectors)
            items, version = _listed(kind, listed)
            objects = {item["metadata"]["uid"]: item for item in items}
            del listed, items
            await self._allowance.pace(weight)
            with self._allowance.holding(weight, path) as held:
                yield objects
                async for event, weight in self._events(path, selectors, version):
                    uid = event["object"]["metadata"]["uid"]
                    if event["type"] == "DELETED":
                        objects.pop(uid, None)
                        held.drop(uid)
                    else:
                        objects[uid] = event["object"]
                        held.put(uid, weight)
                    if self._allowance.overdrawn:
                        break  # What has changed is counted twice, so only a new list can tell.
                    yield objects

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        media: str = "application/json",
        accept: str = "*/*",
        seconds: float = REQUEST_SECONDS,
    ) -> Object:
        data = None if body is None else json.dumps(body, ensure_ascii=False)
        headers = {"Content-Type": media, "Accept": accept}
        return (await self._exchange(method, path, seconds, params=query, data=data, headers=headers))[0]

    async def answers(self, path: str = "/readyz", *, seconds: float = 5) -> bool:
        """Whether a health endpoint is content."""
        try:
            async with self._send("GET", path, seconds) as response:
                await self._allowance.read(response)
        except BoatyardError:
            return False
        return True

    async def watch(
        self, kind: Kind, namespace: str | None, version: str, *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[Object]:
        """The events after `version`. Ends when the server no longer remembers that far back."""
        async for event, _ in self._events(kind.path(namespace), _selectors(labels, fields), version):
            yield event

    async def _events(
        self, path: str, selectors: Mapping[str, str], version: str
    ) -> AsyncIterator[tuple[Object, int]]:
        fixed = {**selectors, "watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": str(WATCH_SECONDS)}
        forgotten = False
        while not forgotten:
            query, opened = fixed | {"resourceVersion": version}, time.monotonic()
            seconds = WATCH_SECONDS + REQUEST_SECONDS
            # The buffer bounds a line, which holds a whole object.
            async with self._send("GET", path, seconds, params=query, read_bufsize=2**22) as response:
                async for line in response.content:
                    event, weight = self._allowance.parse(line, path)
                    if forgotten := event["type"] == "ERROR":
                        break
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        yield event, weight
                    await self._allowance.pace(weight)
            await asyncio.sleep(opened + REOPEN_SECONDS - time.monotonic())

    async def _exchange(self, method: str, path: str, seconds: float, **options: Any) -> tuple[Object, int]:
        async with self._turn, self._send(method, path, seconds, **options) as response:
            return self._allowance.parse(await self._allowance.read(response), path)

    @asynccontextmanager
    async def _send(
        self, method: str, path: str, seconds: float, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        timeout = aiohttp.ClientTimeout(total=seconds)
        try:
            async with self.session.request(
                method, self.server + path, timeout=timeout, **options
            ) as response:
                if not response.ok:
                    raise await self._refusal(response)
                yield response
        except LineTooLong:
            raise self._allowance.exceeded(path) from None
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or "timed out"
            raise Unreachable(f"The Kubernetes API at {self.server} does not answer: {cause}") from error

    async def _refusal(self, response: aiohttp.ClientResponse) -> ApiError:
        text = await self._allowance.read(response)
        is_json = response.content_type == "application/json"
        status = self._allowance.parse(text, response.url.path)[0] if is_json else {}
        message = str(status.get("message") or text.decode(errors="replace").strip())
        special: dict[int, type[ApiError]] = {HTTPStatus.NOT_FOUND: NotFound, HTTPStatus.CONFLICT: Conflict}
        error = special.get(response.status, ApiError)
        return error(response.status, message[:MESSAGE_LENGTH], status.get("details"))

    def _writing(self) -> dict[str, str]:
        return {"fieldManager": self.manager, "fieldValidation": "Strict"}


def _selectors(labels: str, fields: str) -> dict[str, str]:
    return {name: value for name, value in (("labelSelector", labels), ("fieldSelector", fields)) if value}


def _listed(kind: Kind, listed: Object) -> tuple[Sequence[Object], str]:
    named = {"apiVersion": kind.api_version, "kind": kind.name}
    return [named | item for item in listed["items"]], listed["metadata"]["resourceVersion"]
