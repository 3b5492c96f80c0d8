"""Every share of the home. None is kept on disk: a new gateway serves only what it is told to."""

import asyncio
import secrets
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from boatyard.gateway.mounts.keeper import Keeper
from boatyard.gateway.mounts.protocol import Outcome, Share
from boatyard.gateway.upstream import Upstream


class Mounts:
    def __init__(self, directory: Path, announce: Callable[[str], None]) -> None:
        self._directory, self._announce = directory, announce
        self._upstream = Upstream()
        self._keepers: dict[str, dict[str, Keeper]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        shutil.rmtree(directory, ignore_errors=True)

    def put(self, identity: str, shares: Mapping[str, Share]) -> dict[str, Outcome]:
        """Makes these the cluster's only shares. Those that are as they were keep their connections."""
        keepers = self._keepers.pop(identity, {})
        for name, keeper in list(keepers.items()):
            if shares.get(name) != keeper.share:
                keepers.pop(name).task.cancel()
        for name in shares.keys() - keepers.keys():
            # A folder of its own, as its predecessor may still be clearing one away.
            folder = self._directory / f"{identity}-{secrets.token_hex(4)}"
            keepers[name] = Keeper(shares[name], folder, self._upstream, partial(self._announce, identity))
            self._tasks.add(keepers[name].task)
            keepers[name].task.add_done_callback(self._tasks.discard)
        if keepers:
            self._keepers[identity] = keepers
        return {name: keeper.outcome for name, keeper in keepers.items()}

    def identities(self) -> list[str]:
        return list(self._keepers)

    async def close(self) -> None:
        for identity in self.identities():
            self.put(identity, {})
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._upstream.close()
