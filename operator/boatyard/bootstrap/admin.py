"""An admin's client for a cluster, through its machine's driver."""

import asyncio
from datetime import UTC, datetime

import aiohttp
import tenacity
from aiohttp.client_proto import ResponseHandler
from aiohttp.tracing import Trace

from boatyard import pki
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Guest
from boatyard.kube.client import Client, Unreachable
from boatyard.kube.connection import mutual_tls
from boatyard_drivers.protocol import API_PORT, DriverError

START_SECONDS = 600


def admin_client(keys: ClusterKeys, control_plane: Guest) -> Client:
    connector = _DriverConnector(keys, control_plane)
    session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
    return Client(f"https://{keys.identity}", session)


async def until_ready(client: Client, seconds: float = START_SECONDS) -> None:
    async for attempt in tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(Unreachable),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(1),
        reraise=True,
    ):
        with attempt:
            if not await client.answers():
                raise Unreachable(f"The cluster's API was not ready within {seconds:.0f} s.")


class _DriverConnector(aiohttp.BaseConnector):
    def __init__(self, keys: ClusterKeys, guest: Guest) -> None:
        # A handshake is dear under emulation, so connections are kept for long.
        super().__init__(limit=0, keepalive_timeout=60)
        self._keys = keys
        self._guest = guest
        self._renew()

    def _renew(self) -> None:
        admin = self._keys.admin()
        self._tls = mutual_tls(self._keys.ca.certificate, admin.certificate, admin.key)
        self._renew_at = admin.expires - pki.RENEW_BEFORE

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Trace], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        if datetime.now(UTC) > self._renew_at:
            self._renew()
        try:
            stream = await self._guest.driver.connect(self._guest.machine_id, API_PORT)
        except DriverError as error:
            raise aiohttp.ClientConnectionError(str(error)) from error
        _, handler = await asyncio.get_running_loop().create_connection(
            self._factory, sock=stream, ssl=self._tls, server_hostname=self._keys.identity
        )
        return handler
