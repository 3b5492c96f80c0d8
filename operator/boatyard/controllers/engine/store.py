"""The objects of one kind, as last seen. Writes go through it, so a loop always reads what it wrote."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from pydantic import ValidationError

from boatyard.api import names
from boatyard.api.base import Key, Stored
from boatyard.controllers.engine import events
from boatyard.controllers.engine.ending import StartAfresh
from boatyard.kube.client import Client, NotFound
from boatyard.kube.kinds import Kind, Object

log = logging.getLogger(__name__)
T = TypeVar("T", bound=Stored)
DELETIONS_REMEMBERED = 10_000


class Index(Generic[T]):
    def __init__(self, group_of: Callable[[T], Hashable]) -> None:
        self._group_of = group_of
        self._groups: dict[Hashable, dict[Key, T]] = {}

    def __getitem__(self, group: Hashable) -> list[T]:
        return list(self._groups.get(group, {}).values())

    def __contains__(self, group: object) -> bool:
        return group in self._groups

    def count(self, group: Hashable) -> int:
        return len(self._groups.get(group, ()))

    def move(self, old: T | None, new: T | None) -> None:
        if old and (group := self._group_of(old)) is not None:
            del self._groups[group][old.key]
            if not self._groups[group]:
                del self._groups[group]
        if new and (group := self._group_of(new)) is not None:
            self._groups.setdefault(group, {})[new.key] = new


class Store(Generic[T]):
    def __init__(
        self, client: Client, kind: Kind, model: type[T], *, labels: str = "", fields: str = ""
    ) -> None:
        self.kind, self.labels, self.fields = kind, labels, fields
        self._client = client
        self._model = model
        self._objects: dict[Key, T] = {}
        self._deleted: dict[str, None] = {}
        self.unreadable: dict[str, Key] = {}
        """By uid: those that the model refuses. They are here as they were before, or not at all."""
        self._indexes: list[Index[T]] = []
        self._listeners: list[Callable[[T, T | None, T | None], None]] = []

    def __iter__(self) -> Iterator[T]:
        return iter(list(self._objects.values()))

    def get(self, key: Key) -> T | None:
        return self._objects.get(key)

    def index(self, group_of: Callable[[T], Hashable]) -> Index[T]:
        """Objects whose group is None are left out. Make indexes before the store is filled."""
        self._indexes.append(Index(group_of))
        return self._indexes[-1]

    def listen(self, listener: Callable[[T, T | None, T | None], None]) -> None:
        """It gets the object as last known, then its old and new states. None means absent."""
        self._listeners.append(listener)

    def put(self, body: Object) -> None:
        """Watches and write replies overtake each other, so only what is newer counts."""
        metadata = body["metadata"]
        old = self.get(Key(metadata.get("namespace"), metadata["name"]))
        if metadata["uid"] in self._deleted or (old and _version(old) >= int(metadata["resourceVersion"])):
            return
        try:
            new = self._model.model_validate(body)
        except ValidationError as error:
            self._refuse(Stored.model_validate(body), error)
            return
        self.unreadable.pop(new.metadata.uid, None)
        if old and old.metadata.uid != new.metadata.uid:
            self.forget(old.key, old.metadata.uid)
            old = None
        self._objects[new.key] = new
        self._announce(new, old, new)

    def saw_deleted(self, stored: T) -> bool:
        """False if it is merely no longer there, as after a restore from an old backup."""
        return stored.metadata.uid in self._deleted

    def forget(self, key: Key, uid: str, *, seen_deleted: bool = False) -> None:
        # An object also leaves a store by losing a label, and may then come back.
        if seen_deleted and not self.labels:
            self._deleted[uid] = None
            if len(self._deleted) > DELETIONS_REMEMBERED:
                del self._deleted[next(iter(self._deleted))]
        self.unreadable.pop(uid, None)
        old = self.get(key)
        if old and old.metadata.uid == uid:
            del self._objects[key]
            self._announce(old, old, None)

    async def relist(self) -> None:
        """A live read. It also finds deletions that a broken watch missed."""
        newest, unreadable = max(map(_version, self), default=0), set(self.unreadable)
        items, version = await self._client.snapshot(self.kind, labels=self.labels, fields=self.fields)
        if int(version) < newest:
            raise StartAfresh("The management API has gone back in time, as after a restore.")
        for item in items:
            self.put(item)
        listed = {item["metadata"]["uid"] for item in items}
        for uid in unreadable - listed:
            self.unreadable.pop(uid, None)
        for each in self:
            if each.metadata.uid not in listed and _version(each) <= int(version):
                self.forget(each.key, each.metadata.uid)

    async def create(self, body: Object) -> None:
        self.put(
            await self._client.create({"apiVersion": self.kind.api_version, "kind": self.kind.name} | body)
        )

    async def patch(self, target: T, patch: Object | Sequence[Object], *, subresource: str = "") -> None:
        namespace, name = target.key
        try:
            self.put(await self._client.patch(self.kind, name, namespace, patch, subresource=subresource))
        except NotFound:
            self.forget(target.key, target.metadata.uid)
            raise

    async def replace(self, target: T, part: str, body: Object) -> None:
        """Replaces `spec` or `status` whole, unless the name has passed to another object."""
        same = {"op": "test", "path": "/metadata/uid", "value": target.metadata.uid}
        change = {"op": "add", "path": f"/{part}", "value": body}
        await self.patch(target, [same, change], subresource="status" if part == "status" else "")

    async def delete(self, target: T) -> None:
        if target.deleting:
            return
        namespace, name = target.key
        if lingering := await self._client.delete(self.kind, name, namespace, uid=target.metadata.uid):
            self.put(lingering)
        else:
            self.forget(target.key, target.metadata.uid, seen_deleted=True)

    async def set_finalizer(self, target: T, *, held: bool) -> None:
        latest = self.get(target.key)
        if not latest or latest.metadata.uid != target.metadata.uid:
            return
        others = [each for each in latest.metadata.finalizers if each != names.FINALIZER]
        if (others != latest.metadata.finalizers) == held:
            return
        finalizers = [*others, names.FINALIZER] if held else others
        guard = latest.metadata.resource_version
        await self.patch(latest, {"metadata": {"resourceVersion": guard, "finalizers": finalizers}})
        if latest.deleting and not finalizers:
            self.forget(latest.key, latest.metadata.uid, seen_deleted=True)

    def _refuse(self, stored: Stored, error: ValidationError) -> None:
        if stored.metadata.uid not in self.unreadable:
            self.unreadable[stored.metadata.uid] = stored.key
            fault = error.errors(include_input=False)[0]
            field = ".".join(map(str, fault["loc"]))
            message = f"Its {field} cannot be read: {fault['msg']}. Correct it, or upgrade Boatyard."
            events.post(self._client, self.kind, stored, "Unreadable", message, warning=True)

    def _announce(self, known: T, old: T | None, new: T | None) -> None:
        for index in self._indexes:
            index.move(old, new)
        for listener in self._listeners:
            try:
                listener(known, old, new)
            except Exception:  # One object must not end the watch, or the list, of all.
                log.exception("%s %s: a change was not fully handled", self.kind.name, known.key)


def _version(stored: Stored) -> int:
    return int(stored.metadata.resource_version)
