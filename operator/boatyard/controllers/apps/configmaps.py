"""Watches the ConfigMaps that Clusters name, and no others: a management cluster may hold gigabytes."""

import asyncio
import base64
from collections.abc import Callable, Sequence
from contextlib import suppress

from boatyard.api.base import Key
from boatyard.controllers.apps.entries import Source
from boatyard.errors import BoatyardError
from boatyard.kube.client import Client
from boatyard.kube.kinds import CONFIG_MAP, Object
from boatyard.tasks import spawn

FIRST_LOOK_SECONDS = 5
RETRY_SECONDS = 2


class _Watch:
    def __init__(self, client: Client, key: Key, changed: Callable[[Key], None]) -> None:
        self.users: set[Key] = set()
        self._key, self._changed = key, changed
        self._source: Source | None = None
        self._trouble = "no answer yet"
        self._looked = asyncio.Event()
        self.task = spawn(self._follow(client))

    async def source(self) -> Source:
        if not self._looked.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._looked.wait(), FIRST_LOOK_SECONDS)
            self._looked.set()
        if self._source is None:
            raise BoatyardError(f'Cannot read the ConfigMap "{self._key.name}": {self._trouble}')
        return self._source

    async def _follow(self, client: Client) -> None:
        namespace, name = self._key
        while True:
            try:
                async for found in client.follow(CONFIG_MAP, namespace, fields=f"metadata.name={name}"):
                    self._see(Source(name, next(map(_files, found.values()), None)))
            except BoatyardError as error:
                self._trouble = str(error)
                self._looked.set()
                await asyncio.sleep(RETRY_SECONDS)

    def _see(self, source: Source) -> None:
        if source != self._source:
            self._source = source
            for user in self.users:
                self._changed(user)
        self._looked.set()


class ConfigMaps:
    def __init__(self, client: Client, changed: Callable[[Key], None]) -> None:
        """`changed` gets the key of each Cluster that names a ConfigMap which has changed."""
        self._client, self._changed = client, changed
        self._watches: dict[Key, _Watch] = {}
        self._named: dict[Key, list[Key]] = {}

    async def read(self, cluster: Key, names: Sequence[str]) -> list[Source]:
        """They are watched from now on, in place of those that the Cluster named before."""
        return list(await asyncio.gather(*(each.source() for each in self.watch(cluster, names))))

    def watch(self, cluster: Key, names: Sequence[str]) -> list[_Watch]:
        keys = [Key(cluster.namespace, name) for name in names]
        for key in set(self._named.pop(cluster, ())) - set(keys):
            self._watches[key].users.discard(cluster)
            if not self._watches[key].users:
                self._watches.pop(key).task.cancel()
        for key in keys:
            if key not in self._watches:
                self._watches[key] = _Watch(self._client, key, self._changed)
            self._watches[key].users.add(cluster)
            self._named[cluster] = keys
        return [self._watches[key] for key in keys]


def _files(config_map: Object) -> dict[str, bytes]:
    """kubectl puts a file in binaryData if it is UTF-16."""
    text = {key: value.encode() for key, value in config_map.get("data", {}).items()}
    return text | {key: base64.b64decode(value) for key, value in config_map.get("binaryData", {}).items()}
