"""Tells the gateway only what it does not know yet."""

from collections.abc import Callable
from dataclasses import replace

from boatyard.controllers.settings import gateway_address, replica
from boatyard.gateway.client import Gateway
from boatyard.gateway.protocol import Bound, Route


class Routes:
    def __init__(self) -> None:
        self.gateway = Gateway(starts_it=replica() is None)
        self.address = gateway_address()
        self._told: dict[str, Route] = {}
        self.bound: dict[str, dict[str, Bound]] = {}
        """By identity: what became of the forwards of the route that was last set."""

    async def set(self, route: Route) -> int:
        """Returns the port in use."""
        if self._told.get(route.identity) == route:
            return route.port
        self._told.pop(route.identity, None)
        port = await self.gateway.set_route(route)
        bound = await self.gateway.forwards(route.identity) if route.forwards else {}
        self.bound[route.identity] = bound
        if all(each.port for each in bound.values()):  # A port that is taken is tried again.
            self._told[route.identity] = replace(route, port=port)
        return port

    async def remove(self, identity: str) -> None:
        self._told.pop(identity, None)
        self.bound.pop(identity, None)
        await self.gateway.remove_route(identity)

    async def follow(self, changed: Callable[[str], None]) -> None:
        """Reports each identity that has a client waiting, or whose route may have changed."""
        async for identity in self.gateway.events():
            for each in [identity] if identity else list(self.bound):
                self._told.pop(each, None)
                changed(each)
