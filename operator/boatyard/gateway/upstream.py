"""Reaches a route's machine, through one driver for each Host."""

import socket
from pathlib import Path

from boatyard.gateway.protocol import Route
from boatyard_drivers.protocol import Driver, DriverSettings
from boatyard_drivers.registry import open_driver


class Upstream:
    def __init__(self) -> None:
        self._drivers: dict[Path, tuple[object, Driver]] = {}

    async def connect(self, route: Route, port: int) -> socket.socket:
        return await (await self.driver(route.driver, route.settings)).connect(route.machine_id, port)

    async def driver(self, name: str, settings: DriverSettings) -> Driver:
        host, wanted = settings.directory, (name, settings)
        opened_for, driver = self._drivers.get(host, (None, None))
        if driver is None or opened_for != wanted:
            outdated, driver = driver, open_driver(*wanted)
            self._drivers[host] = wanted, driver
            if outdated:
                await outdated.close()
        return driver

    async def close(self) -> None:
        for _, driver in self._drivers.values():
            await driver.close()
