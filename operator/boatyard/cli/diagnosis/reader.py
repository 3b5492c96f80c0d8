"""Reads whichever of a cluster's logs can be had. Logs are wanted most when something does not answer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from boatyard import paths
from boatyard.api import names
from boatyard.api.stock import Event
from boatyard.cli import claims, entering, management
from boatyard.cli.diagnosis import guest, sources
from boatyard.cli.management import Management
from boatyard.cli.options import Target
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.gateway.protocol import LOG as GATEWAY_LOG
from boatyard.kube.kinds import EVENT
from boatyard.standalone import layout


@dataclass(frozen=True)
class Reader:
    target: Target
    _api: Management | Exception

    @property
    def api(self) -> Management:
        if isinstance(self._api, Exception):
            raise self._api
        return self._api

    async def read(self, wanted: Sequence[str], node: str | None, lines: int) -> sources.Logs:
        logs: sources.Logs = {}
        outside = [name for name in wanted if name in (*sources.IN_HOME, "events", "console")]
        for name in outside:
            try:
                logs[name] = sources.last(lines, await self.outside(name, node))
            except EXPECTED as error:
                logs[name] = error
        if inside := [name for name in wanted if name not in outside]:
            try:
                route = await entering.one_node(self.api, self.target.name, node)
                logs |= await guest.read(route, inside, lines)
            except EXPECTED as error:
                logs |= dict.fromkeys(inside, error)
        return {name: logs.get(name, []) for name in wanted}

    async def outside(self, name: str, node: str | None) -> list[str]:
        """All of a log that needs no SSH."""
        if name == "events":
            text = await self._events()
        elif name == "console":
            text = await entering.console(self.api, self.target.name, node)
        elif self.target.standalone:
            text = layout.read(paths.home() / GATEWAY_LOG if name == "gateway" else layout.log(name))
        else:
            raise BoatyardError(
                f"The {name} runs in the management cluster. There, use "
                f"`kubectl -n {names.SYSTEM_NAMESPACE} logs -l app.kubernetes.io/component={name}`."
            )
        return sources.plain(text).splitlines()

    async def nodes(self) -> list[str]:
        return [claim.node_name for claim in await claims.of(self.api, self.target.name)]

    async def _events(self) -> str:
        api, name = self.api, self.target.name
        about = {(await api.cluster(name))["metadata"]["uid"]}
        about |= {claim.metadata.uid for claim in await claims.of(api, name)}
        listed = await api.client.list(EVENT, api.namespace, fields="source=boatyard")
        events = sorted(map(Event.model_validate, listed), key=lambda event: event.last_seen)
        return "\n".join(
            f"{event.last_seen.isoformat()} {subject.kind} {subject.name} {event.reason}: {event.message}"
            for event in events
            if (subject := event.involved_object).uid in about
        )


@asynccontextmanager
async def reader_of(target: Target) -> AsyncIterator[Reader]:
    async with AsyncExitStack() as stack:
        try:
            reader = Reader(target, await stack.enter_async_context(management.connect(target)))
        except EXPECTED as error:
            reader = Reader(target, error)
        yield reader
