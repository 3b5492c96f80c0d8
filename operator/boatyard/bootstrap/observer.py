"""Watches a cluster's API, nodes, DNS and unschedulable pods."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from boatyard.bootstrap import kills
from boatyard.bootstrap.admin import until_ready
from boatyard.bootstrap.boots import Boots
from boatyard.bootstrap.protocol import NodeState, Observation
from boatyard.bootstrap.together import together
from boatyard.errors import EXPECTED
from boatyard.kube.allowance import TooLarge
from boatyard.kube.client import Client, Unreachable
from boatyard.kube.kinds import ENDPOINT_SLICE, NODE, POD, Kind, Object
from boatyard.policy.shortages import Kill

WATCHED = {
    NODE: {},
    POD: {"fields": "spec.nodeName=,status.phase=Pending"},
    ENDPOINT_SLICE: {"namespace": "kube-system", "labels": "kubernetes.io/service-name=kube-dns"},
}
HEARTBEAT_SECONDS = 10
SLOW_ANSWER_SECONDS = 15
MISSED_HEARTBEATS = 3
RETRY_SECONDS = 0.3
DNS_TRIES = 10
REST_PER_SUMMARY = 20
"""Times as long as it took, so that a large and busy cluster leaves the event loop to the others."""

log = logging.getLogger(__name__)


@dataclass
class _View:
    """What one unbroken contact with the API has shown."""

    changed: asyncio.Event = field(default_factory=asyncio.Event)
    objects: dict[Kind, Sequence[Object]] = field(default_factory=dict)
    dns: bool | None = None
    kills: Sequence[Kill] | None = None
    endpoints_changed: asyncio.Event = field(default_factory=asyncio.Event)


class Observer:
    def __init__(
        self,
        client: Client,
        boots: Boots,
        current_boot: Callable[[], Awaitable[str]],
        dns_answers: Callable[[int], Awaitable[bool]],
    ) -> None:
        self._client = client
        self._boots = boots
        self._current_boot = current_boot
        self._dns_answers = dns_answers
        self._dns_answered_in: str | None = None
        """The control plane's boot in which DNS last answered. A restore needs no new query."""

    async def observe(self) -> AsyncIterator[Observation]:
        latest: asyncio.Queue[Observation] = asyncio.Queue()
        watching = asyncio.create_task(self._watch_for_ever(latest.put_nowait))
        last = None
        try:
            while True:
                observation = await latest.get()
                if latest.empty() and observation != last:
                    yield (last := observation)
        finally:
            watching.cancel()

    async def _watch_for_ever(self, report: Callable[[Observation], None]) -> None:
        while True:
            try:
                if not await self._client.answers(seconds=SLOW_ANSWER_SECONDS / 3):
                    await self._confirm_outage(report)
                await self._watch(report)
            except TooLarge as error:
                report(Observation(api=False, trouble=str(error)))
                await asyncio.sleep(HEARTBEAT_SECONDS)
            except EXPECTED as error:
                log.debug("Lost sight of %s: %s", self._client.server, error)
            except Exception:
                log.exception("Cannot observe %s", self._client.server)
                report(Observation(api=False))
                await asyncio.sleep(HEARTBEAT_SECONDS)
            await asyncio.sleep(RETRY_SECONDS)

    async def _confirm_outage(self, report: Callable[[Observation], None]) -> None:
        if not await self._client.answers(seconds=SLOW_ANSWER_SECONDS):
            report(Observation(api=False))
            await until_ready(self._client)

    async def _watch(self, report: Callable[[Observation], None]) -> None:
        async def summarise() -> None:
            while await view.changed.wait():
                view.changed.clear()
                if len(view.objects) == len(WATCHED) and view.dns is not None:
                    began = time.thread_time()
                    report(self._summary(view))
                    await asyncio.sleep(REST_PER_SUMMARY * (time.thread_time() - began))

        def killed(found: Sequence[Kill]) -> None:
            if found != view.kills:
                view.kills = found
                view.changed.set()

        view = _View()
        self._boots.listeners.add(view.changed.set)
        try:
            watches = [self._follow(view, kind) for kind in WATCHED]
            checks = self._heartbeat(), self._check_dns(view), kills.watch(self._client, killed)
            await together(summarise(), *checks, *watches)
        finally:
            self._boots.listeners.discard(view.changed.set)

    async def _follow(self, view: _View, kind: Kind) -> None:
        async for objects in self._client.follow(kind, **WATCHED[kind]):
            view.objects[kind] = list(objects.values())
            if kind == ENDPOINT_SLICE:
                view.endpoints_changed.set()
            view.changed.set()

    async def _heartbeat(self) -> None:
        """A frozen guest closes no connection, so its watches would just fall silent."""
        missed = 0
        while missed < MISSED_HEARTBEATS:
            await asyncio.sleep(HEARTBEAT_SECONDS / (5 if missed else 1))
            missed = 0 if await self._client.answers(seconds=SLOW_ANSWER_SECONDS) else missed + 1
        raise Unreachable("The API has stopped answering.")

    async def _check_dns(self, view: _View) -> None:
        boot = await self._current_boot()
        await view.endpoints_changed.wait()
        pause = RETRY_SECONDS
        while True:
            view.endpoints_changed.clear()
            slices = view.objects[ENDPOINT_SLICE]
            ready = any(
                end["conditions"].get("ready") for each in slices for end in each.get("endpoints") or ()
            )
            if not ready:
                self._dns_answered_in = None
            # The first observation waits for this, so its query is not repeated.
            elif self._dns_answered_in != boot and await self._dns_answers(
                1 if view.dns is None else DNS_TRIES
            ):
                self._dns_answered_in = boot
            view.dns = self._dns_answered_in == boot
            view.changed.set()
            if ready and not view.dns:
                await asyncio.sleep(pause)
                pause = min(2 * pause, HEARTBEAT_SECONDS)
            else:
                await view.endpoints_changed.wait()

    def _summary(self, view: _View) -> Observation:
        nodes = {
            node["metadata"]["name"]: NodeState(
                ready=self._boots.is_ready(node),
                provider_id=node["spec"].get("providerID", ""),
                allocatable=node.get("status", {}).get("allocatable", {}),
                pressures=_pressures(node),
            )
            for node in view.objects[NODE]
        }
        stuck = [pod for pod in view.objects[POD] if _is_unschedulable(pod)]
        return Observation(api=True, dns=bool(view.dns), nodes=nodes, unschedulable=stuck, kills=view.kills)


def _pressures(node: Object) -> frozenset[str]:
    held = (each["type"] for each in node.get("status", {}).get("conditions", ()) if each["status"] == "True")
    return frozenset(kind for kind in held if kind.endswith("Pressure"))


def _is_unschedulable(pod: Object) -> bool:
    return any(each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", ()))
