import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import cast

from boatyard.api.versions import numbers
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Bootstrapper, Guest, Progress, Release, Workload
from boatyard.bootstrap.simulated import state
from boatyard.bootstrap.simulated.bootstrapper import SimulatedBootstrapper
from boatyard.bootstrap.simulated.workload import SimulatedWorkload
from boatyard.errors import NeedsPerson
from boatyard.policy.versions import satisfies
from boatyard.sources.versions import DEFAULT, OLDEST_MINOR
from boatyard_drivers import inotify
from boatyard_drivers.protocol import Driver
from boatyard_drivers.sim.driver import SimDriver


class SimulatedGuests:
    def __init__(self, driver: Driver) -> None:
        self._driver = cast(SimDriver, driver)
        self._observers: dict[asyncio.Event, str] = {}
        self._watch = ExitStack()

    async def resolve(self, version: str | None) -> str:
        """Asks no source: every version from the oldest supported to the default is taken to exist."""
        if version is None or satisfies(DEFAULT, version):
            return DEFAULT
        if not numbers(OLDEST_MINOR) <= numbers(version) <= numbers(DEFAULT):
            raise NeedsPerson(
                "UnknownVersion",
                f'Kubernetes "{version}" is not available. The sim driver has {OLDEST_MINOR} to {DEFAULT}.',
            )
        return ".".join(map(str, (*numbers(version), 0)[:3]))

    async def prepare(self, version: str, progress: Progress) -> Release:
        return Release(version=version, image="simulated")

    def bootstrapper(self, keys: ClusterKeys, control_plane: Guest) -> Bootstrapper:
        return SimulatedBootstrapper(self._driver, control_plane.machine_id)

    def workload(self, keys: ClusterKeys, control_plane: Guest) -> Workload:
        return SimulatedWorkload(self._driver, control_plane.machine_id, self._edits)

    @contextmanager
    def _edits(self, control_plane: str) -> Iterator[asyncio.Event]:
        """All clusters share one inotify instance, of which a user gets few."""
        if not self._observers:
            self._watch.enter_context(inotify.watching(state.notices(self._driver), self._notify))
        edited = asyncio.Event()
        self._observers[edited] = control_plane
        try:
            yield edited
        finally:
            del self._observers[edited]
            if not self._observers:
                self._watch.close()

    def _notify(self, control_plane: str) -> None:
        for edited, observed in self._observers.items():
            if observed == control_plane:
                edited.set()
