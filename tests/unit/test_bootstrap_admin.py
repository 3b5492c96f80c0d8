import ssl
from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import TestServer, unused_port

from boatyard.bootstrap.admin import admin_client
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Guest
from boatyard_drivers.sockets import connect_tcp


async def test_a_guests_api_is_reached_round_the_proxy_and_its_cookies_are_not_kept(tmp_path, monkeypatch):
    async def answer(request):
        return web.json_response(dict(request.cookies), headers={"Set-Cookie": "a=b"})

    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{unused_port()}")
    keys = ClusterKeys.generate("guest")
    serving = keys.ca.issue("api", serves=[keys.identity])
    (tmp_path / "pem").write_text(serving.certificate + serving.key)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem")
    app = web.Application()
    app.router.add_get("/", answer)
    server = TestServer(app)
    await server.start_server(ssl=tls)
    driver = SimpleNamespace(connect=lambda *_: connect_tcp(server.host, server.port))
    async with server, admin_client(keys, Guest(driver, "m")) as client:
        assert [await client.request("GET", "/") for _ in range(2)] == [{}, {}]
