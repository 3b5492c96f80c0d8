import hashlib
import platform

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from boatyard.errors import BoatyardError
from boatyard.sources import conda, programs, versions


@pytest.fixture
async def computer(tmp_path, monkeypatch):
    """conda-forge has nothing, and each file of the mirror holds its own path."""

    async def serve(request):
        content = request.path.removesuffix(".sha256").encode()
        return web.Response(body=hashlib.sha256(content).hexdigest() if ".sha" in request.path else content)

    async def nothing():
        return set()

    def become(system, machine):
        monkeypatch.setattr(platform, "system", lambda: system)
        monkeypatch.setattr(platform, "machine", lambda: machine)

    application = web.Application()
    application.router.add_get("/{path:.*}", serve)
    async with Server(application, host="127.0.0.1") as server:
        monkeypatch.setenv("BOATYARD_KUBERNETES_MIRROR", str(server.make_url("/")))
        monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(conda, "kubernetes_versions", nothing)
        yield become


@pytest.mark.parametrize(
    ("system", "machine", "path"),
    [
        ("Linux", "x86_64", "linux/amd64/kubectl"),
        ("Darwin", "arm64", "darwin/arm64/kubectl"),
        ("Windows", "AMD64", "windows/amd64/kubectl.exe"),
    ],
)
async def test_a_client_downloads_only_its_own_kubectl(computer, system, machine, path):
    computer(system, machine)
    program = await programs.kubectl("1.35.1", print)
    assert program.read_text() == f"/release/v1.35.1/bin/{path}"
    assert list(program.parent.iterdir()) == [program]
    assert await versions.resolve("1.35") == "1.35.1"


async def test_a_system_with_no_kubectl_is_told_what_to_do(computer):
    computer("FreeBSD", "amd64")
    with pytest.raises(BoatyardError, match=r"FreeBSD amd64.*boatyard kubeconfig"):
        await programs.kubectl("1.35.1", print)
