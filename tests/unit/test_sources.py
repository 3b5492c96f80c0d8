import asyncio
import hashlib
import os
import platform
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from boatyard.errors import BoatyardError, NeedsPerson
from boatyard.sources import conda, programs, versions

ON_CONDA_FORGE = {"1.21.0", "1.33.2", "1.33.10", "1.34.3"}
OTHER_KUBECTLS = ("darwin/arm64/kubectl", "windows/amd64/kubectl.exe")


@pytest.fixture(autouse=True)
async def site(tmp_path, monkeypatch):
    """A mirror on loopback with 1.35.1, as a dictionary of files that a test may change."""
    files = {"stable-1.35.txt": b"v1.35.1\n"}
    for name in (*(f"linux/amd64/{program}" for program in programs.KUBERNETES), *OTHER_KUBECTLS):
        path = f"v1.35.1/bin/{name}"
        files[path] = name.removeprefix("linux/amd64/").encode()
        files[f"{path}.sha256"] = hashlib.sha256(files[path]).hexdigest().encode()

    async def serve(request):
        found = files.get(request.match_info["path"], 404)
        return web.Response(status=found) if isinstance(found, int) else web.Response(body=found)

    async def listed():
        return ON_CONDA_FORGE

    application = web.Application()
    application.router.add_get("/mirror/release/{path:.*}", serve)
    async with Server(application, host="127.0.0.1") as server:
        monkeypatch.setenv("BOATYARD_KUBERNETES_MIRROR", str(server.make_url("/mirror/")))
        monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(conda, "kubernetes_versions", listed)
        yield files


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (None, versions.DEFAULT),
        ("1.34", "1.34.3"),
        ("v1.34", "1.34.3"),
        ("v1.34.3", "1.34.3"),
        ("1.33", "1.33.10"),
        ("1.33.2", "1.33.2"),
        ("1.35", "1.35.1"),
        ("1.35.1", "1.35.1"),
    ],
)
async def test_version_resolves_to_the_newest_patch_that_matches(written, meant):
    assert await versions.resolve(written) == meant


@pytest.mark.parametrize("written", ["1.3", "1.21.0", "latest", "", "1.34.3/..", "1.34\n", "1.034", "2.0"])
async def test_malformed_or_old_version_needs_a_person(written):
    with pytest.raises(NeedsPerson, match=r"1\.34\.3.*from 1\.32") as raised:
        await versions.resolve(written)
    assert raised.value.reason == "UnknownVersion"


@pytest.mark.parametrize("written", ["1.99", "1.33.1", "1.35.7"])
async def test_version_that_no_source_has_lists_those_that_exist(written):
    with pytest.raises(NeedsPerson, match=r"one of 1\.33\.2, 1\.33\.10, 1\.34\.3,"):
        await versions.resolve(written)


@pytest.mark.parametrize("answer", [b"v1.36.0", b"../../etc", b"v1.35", b"\xff"])
async def test_mirror_cannot_substitute_another_version(site, answer):
    site["stable-1.35.txt"] = answer
    with pytest.raises(NeedsPerson):
        await versions.resolve("1.35")


async def test_failing_mirror_is_worth_another_try(site):
    site["stable-1.35.txt"] = 503
    with pytest.raises(BoatyardError, match="503") as raised:
        await versions.resolve("1.35")
    assert not isinstance(raised.value, NeedsPerson)


async def test_malformed_mirror_address_is_named_but_not_repeated(monkeypatch):
    monkeypatch.setenv("BOATYARD_KUBERNETES_MIRROR", "htp://me:hunter2@127.0.0.1")
    with pytest.raises(BoatyardError, match="BOATYARD_KUBERNETES_MIRROR") as raised:
        await versions.resolve("1.35")
    assert "hunter2" not in str(raised.value)


async def test_version_that_conda_forge_lacks_comes_from_the_mirror_once(site):
    steps = []
    first, second = await asyncio.gather(*(programs.kubernetes("1.35.1", steps.append) for _ in range(2)))
    assert first == second
    assert steps.count("Downloading kubelet 1.35.1") == 1
    assert {path.name: path.read_text() for path in first.glob("k*")} == {p: p for p in programs.KUBERNETES}
    assert (first / "kubelet").stat().st_mode & 0o100


@pytest.mark.parametrize("damage", [("kubectl", b"tampered"), ("kubectl.sha256", b""), ("kubectl", 404)])
async def test_bad_download_leaves_nothing_in_the_cache(site, tmp_path, damage):
    site[f"v1.35.1/bin/linux/amd64/{damage[0]}"] = damage[1]
    with pytest.raises(BoatyardError, match="kubectl"):
        await programs.kubernetes("1.35.1", print)
    assert not list(tmp_path.rglob("kubelet"))


async def test_program_that_was_cut_short_in_the_cache_is_downloaded_again():
    os.truncate(await programs.kubernetes("1.35.1", print) / "kubectl", 2)
    assert (await programs.kubectl("1.35.1", print)).read_text() == "kubectl"
    assert (await programs.kubernetes("1.35.1", print) / "kubectl").read_text() == "kubectl"


async def test_stray_name_in_the_cache_is_no_version():
    for name in ("1.34.9.bak", "old", "1.34"):
        programs.entry("kubernetes", name).mkdir(parents=True)
    assert await versions.resolve("1.34") == "1.34.3"


@pytest.mark.parametrize("source", ["conda-forge", "mirror"])
async def test_downloads_go_through_the_proxy_whose_password_no_error_repeats(monkeypatch, source):
    asked = []

    async def refuse(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1") as proxy:
        port = proxy.sockets[0].getsockname()[1]
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@127.0.0.1:{port}")
        monkeypatch.delenv("no_proxy")
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.setenv("BOATYARD_KUBERNETES_MIRROR", f"https://127.0.0.1:{port}")
        monkeypatch.setattr(conda, "CHANNEL", f"https://127.0.0.1:{port}/channel")
        with pytest.raises(BoatyardError, match="HTTPS_PROXY") as raised:
            await (versions.resolve("1.35") if source == "mirror" else programs.etcd(print))
    assert asked[0].startswith(f"CONNECT 127.0.0.1:{port} ".encode())
    assert "hunter2" not in str(raised.value)


def become(monkeypatch, system, machine):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)


@pytest.mark.parametrize(
    ("system", "machine", "content"),
    [
        ("Linux", "x86_64", "kubectl"),
        ("Darwin", "arm64", "darwin/arm64/kubectl"),
        ("Windows", "AMD64", "windows/amd64/kubectl.exe"),
    ],
)
async def test_a_client_downloads_only_its_own_kubectl(site, monkeypatch, system, machine, content):
    become(monkeypatch, system, machine)
    program = await programs.kubectl("1.35.1", print)
    assert program.read_text() == content
    assert list(program.parent.glob("k*")) == [program]
    site.clear()
    assert await versions.resolve("1.35") == "1.35.1"


async def test_a_system_with_no_kubectl_is_told_what_to_do(monkeypatch):
    become(monkeypatch, "FreeBSD", "amd64")
    with pytest.raises(BoatyardError, match=r"FreeBSD amd64.*boatyard kubeconfig"):
        await programs.kubectl("1.35.1", print)


async def test_warm_cache_loads_no_network_client():
    await programs.kubernetes("1.35.1", print)
    programs.entry("etcd", programs.ETCD_VERSION).mkdir()
    script = """
import asyncio, sys
sys.modules["rattler"] = sys.modules["aiohttp"] = None
from boatyard.sources import programs, versions
asyncio.run(programs.etcd(print))
print(asyncio.run(programs.kubectl(asyncio.run(versions.resolve("1.35")), print)).read_text())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "kubectl\n"
