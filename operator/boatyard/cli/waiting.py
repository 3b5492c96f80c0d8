"""Waits for the controller, and shows what it is doing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus

from boatyard.api import annotations, conditions
from boatyard.api.cluster import Cluster
from boatyard.cli.management import Management, kubeconfig_of
from boatyard.cli.options import Patience
from boatyard.cli.progress import Progress, steps
from boatyard.errors import BoatyardError
from boatyard.kube.client import ApiError, Unreachable
from boatyard.kube.kinds import CLUSTER, Kind, Object
from boatyard.standalone import control
from boatyard_drivers.protocol import Power

CHECK_SECONDS = 1
UNHEARD = "Waiting for the controller"
_NOT_YET_SERVING = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


class Wait:
    def __init__(self, api: Management, show: Progress) -> None:
        self.api = api
        self.step = UNHEARD
        self._show = show

    def progress(self, step: str) -> None:
        self.step = step
        self._show(step)

    async def settled(self, written: Object, *powers: Power) -> Object:
        """Returns the Cluster once it is as asked. Given `powers`, any other is a failure."""

        def done(cluster: Cluster) -> bool:
            if not self._as_asked(cluster):
                return False
            if powers and cluster.status.power not in powers:
                raise BoatyardError(
                    f'Cluster "{cluster.metadata.name}" is {cluster.status.power}, not {powers[0]}. '
                    + _message(cluster, conditions.READY)
                )
            return True

        return await self.cluster(written, done)

    async def cluster(self, known: Object, done: Callable[[Cluster], bool]) -> Object:
        """Follows that Cluster, and no later one of its name, until `done`."""
        name, uid = known["metadata"]["name"], known["metadata"]["uid"]

        def found_done(objects: Mapping[str, Object]) -> bool:
            if uid not in objects or (cluster := Cluster.model_validate(objects[uid])).deleting:
                raise BoatyardError(f'Cluster "{name}" was deleted meanwhile.')
            return done(cluster)

        return (await self.until(CLUSTER, found_done, fields=f"metadata.name={name}"))[uid]

    async def gone(self, *doomed: Object) -> None:
        """They are all of one kind."""
        kind, uids = Kind.of(doomed[0]), [each["metadata"]["uid"] for each in doomed]

        def done(objects: Mapping[str, Object]) -> bool:
            left = [objects[uid] for uid in uids if uid in objects]
            if left and kind == CLUSTER:
                self._as_asked(Cluster.model_validate(left[0]))
            return not left

        only = "" if doomed[1:] else f"metadata.name={doomed[0]['metadata']['name']}"
        await self.until(kind, done, fields=only)

    async def until(
        self, kind: Kind, done: Callable[[Mapping[str, Object]], bool], **selectors: str
    ) -> Mapping[str, Object]:
        """Follows the namespace's objects, by uid, through any restart of the API."""
        while True:
            try:
                async for objects in self.api.client.follow(kind, self.api.namespace, **selectors):
                    if done(objects):
                        return objects
            except (Unreachable, ApiError) as error:
                if isinstance(error, ApiError) and error.code not in _NOT_YET_SERVING:
                    raise
                self.progress("Waiting for the management API to answer again")
                await asyncio.sleep(CHECK_SECONDS)

    def _as_asked(self, cluster: Cluster) -> bool:
        name, status = cluster.metadata.name, cluster.status
        reading = annotations.read(cluster.metadata.annotations)
        if reading.suspended:
            raise BoatyardError(
                f'Cluster "{name}" is suspended, so this waits in its manifest. '
                f"Remove the annotation {annotations.PREFIX}{annotations.SUSPEND} to let it happen."
            )
        # The value now, not the one that we wrote: another `start` may have replaced it.
        seen = {annotation: each.value for annotation, each in (status.schedule.seen or {}).items()}
        heard = all(
            seen.get(annotation) == value
            for annotation, value in reading.values.items()
            if annotation in (annotations.WAKE, annotations.RESTART)
        )
        if not heard or status.observed_generation != cluster.metadata.generation:
            return False
        if status.holds(conditions.STALLED):
            raise BoatyardError(f'Cluster "{name}" is stalled. {_message(cluster, conditions.STALLED)}')
        if status.holds(conditions.RECONCILING):
            self.progress(f"{status.phase}: {_message(cluster, conditions.RECONCILING)}")
        return cluster.settled

    async def watch_over(self) -> None:
        """A controller that keeps crashing, or a `boatyard down`, must not look like slow work."""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            self._show(self.step)
            if self.api.location.standalone:
                kubeconfig_of(self.api.location)
                control.check()


@asynccontextmanager
async def waiting(
    api: Management, patience: Patience, cure: str = "The work goes on: see `boatyard status`."
) -> AsyncIterator[Wait]:
    with steps() as progress:
        wait = Wait(api, progress)
        try:
            async with asyncio.timeout(patience.limit.total_seconds()), asyncio.TaskGroup() as group:
                watch = group.create_task(wait.watch_over())
                yield wait
                watch.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        except TimeoutError:
            cure = "Is one running?" if wait.step == UNHEARD else cure
            raise BoatyardError(
                f"Not done after {patience.timeout} ({wait.step.rstrip('.')}). {cure}"
            ) from None


async def settle(api: Management, written: Object, patience: Patience, *powers: Power) -> Object:
    async with waiting(api, patience) as wait:
        return await wait.settled(written, *powers)


def _message(cluster: Cluster, kind: str) -> str:
    condition = cluster.status.condition(kind)
    return condition.message or condition.reason if condition else ""
