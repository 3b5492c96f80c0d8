"""The gateway's endpoints, kept on disk so that a restart needs no controller."""

import json
import logging
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from boatyard.errors import EXPECTED
from boatyard.gateway.endpoint import Endpoint
from boatyard.gateway.lobby import Lobby
from boatyard.gateway.protocol import MALFORMED, ROUTE, Bound, Route, Usage, read_route
from boatyard.gateway.upstream import Upstream
from boatyard_drivers.files import make_private, write_atomically
from boatyard_drivers.rules import checked_name, is_name

_log = logging.getLogger(__name__)


class Routes:
    def __init__(self, directory: Path, announce: Callable[[str], None]) -> None:
        self._directory, self._announce = directory, announce
        self._lobby, self._upstream = Lobby(), Upstream()
        self._endpoints: dict[str, Endpoint] = {}
        self._on_disk: dict[str, Route] = {}

    def restore(self) -> None:
        make_private(self._directory)
        for path in [each for each in self._directory.iterdir() if is_name(each.name)]:
            try:
                route = self._on_disk[path.name] = read_route(json.loads(path.read_bytes()))
                if route.identity != path.name:  # It would take the port of the true one.
                    raise ValueError
                self.put(route)
            except MALFORMED:
                _log.warning("Ignoring the damaged %s. The controller will set the route again.", path)
            except EXPECTED as error:  # The host's address has changed, for one.
                _log.warning("Not serving %s: %s", path, error)

    def put(self, route: Route) -> int:
        if endpoint := self._endpoints.get(checked_name(route.identity)):
            endpoint.update(route)
        else:
            endpoint = Endpoint(route, self._lobby, self._upstream, self._announce)
            self._endpoints[route.identity] = endpoint
            if route.port not in (0, endpoint.route.port):
                self._announce(route.identity)
        self._keep(endpoint.route)
        return endpoint.route.port

    def remove(self, identity: str) -> None:
        (self._directory / checked_name(identity)).unlink(missing_ok=True)
        self._on_disk.pop(identity, None)
        if endpoint := self._endpoints.pop(identity, None):
            endpoint.close()

    def identities(self) -> list[str]:
        return list(self._endpoints)

    def forwards(self, identity: str) -> dict[str, Bound]:
        endpoint = self._endpoints.get(identity)
        return endpoint.forwards.bound if endpoint else {}

    def usage(self, identity: str) -> Usage:
        endpoint = self._endpoints.get(identity)
        return endpoint.usage if endpoint else Usage(None, 0, datetime.now(UTC))

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            endpoint.close()
        await self._upstream.close()

    def _keep(self, route: Route) -> None:
        if self._on_disk.get(route.identity) == route:
            return
        try:
            # Not durable: after a power cut the controller sets every route again, with its port.
            write_atomically(self._directory / route.identity, ROUTE.dump_json(route).decode(), durable=False)
        except OSError as error:  # A full disk must not cut off a cluster that works.
            _log.warning("The route of %s will not survive a restart: %s", route.identity, error)
        else:
            self._on_disk[route.identity] = route
