"""What the page shows, as tables of rows, and the changes that each open page has yet to be sent."""

import asyncio
from collections.abc import AsyncGenerator, Mapping

from boatyard.kube.kinds import Object

Delta = dict[str, dict[str, Object | None]]
"""By table and key. None removes a row."""

GATHER_SECONDS = 0.1


class Tables:
    def __init__(self) -> None:
        self._rows: Delta = {}
        self._unsent: dict[asyncio.Event, Delta] = {}

    def put(self, table: str, key: str, row: Object | None) -> None:
        rows = self._rows.setdefault(table, {})
        if rows.get(key) == row:
            return
        if row is None:
            del rows[key]
        else:
            rows[key] = row
        for changed, unsent in self._unsent.items():
            unsent.setdefault(table, {})[key] = row
            changed.set()

    def replace(self, table: str, rows: Mapping[str, Object | None]) -> None:
        for key in {*self._rows.get(table, ()), *rows}:
            self.put(table, key, rows.get(key))

    async def deltas(self) -> AsyncGenerator[Delta, None]:
        """Every row, then those that change. A slow reader gets only the latest of each."""
        changed = asyncio.Event()
        self._unsent[changed] = {table: dict(rows) for table, rows in self._rows.items()}
        try:
            while True:
                changed.clear()
                delta, self._unsent[changed] = self._unsent[changed], {}
                yield delta
                await asyncio.sleep(GATHER_SECONDS)
                await changed.wait()
        finally:
            del self._unsent[changed]
