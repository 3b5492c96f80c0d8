import asyncio
import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
import time
import tomllib
from contextlib import suppress

import psutil
import pytest

from boatyard.nodeimage import payload, recipe, tools
from boatyard.nodeimage.archives import write_tar
from boatyard.sources import programs


def read_tar(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@pytest.fixture
def guest(tmp_path, monkeypatch):
    copy = shutil.copytree(recipe.GUEST, tmp_path / "guest")
    monkeypatch.setattr(recipe, "GUEST", copy)
    monkeypatch.setattr(recipe, "DEBIAN", copy / "debian")
    return copy


@pytest.fixture
def members(tmp_path):
    """Of a kubernetes.tar in which each program is its own name."""
    for name in (*programs.KUBERNETES, "coredns", "etcd", "catatonit"):
        (tmp_path / name).write_text(name)
    for name in ("libc", "nft"):
        write_tar(tmp_path / f"{name}.tar", {name: b""})
    (tmp_path / "etcd-version").write_text("3.5.16\n")
    payload.write(tmp_path, "1.34.3", tmp_path, tmp_path / "coredns", tmp_path)
    return read_tar((tmp_path / "kubernetes.tar").read_bytes())


def test_digest_follows_the_inputs_and_a_guest_file_spares_the_debian_stage(guest):
    image, stage = recipe.image_digest("1.34.3"), recipe.debian_digest()
    assert recipe.image_digest("1.33.4") != image
    (guest / "root/etc/hosts").write_text("changed")
    assert recipe.image_digest("1.34.3") != image
    assert recipe.debian_digest() == stage
    (guest / "debian/packages").write_text("changed")
    assert recipe.debian_digest() != stage


def test_every_container_image_is_named_whole_and_holds_its_entrypoint(members):
    for name, reference in json.loads(members["image.json"])["images"].items():
        archive = read_tar(members[f"images/{name}.tar"])

        def blob(descriptor, archive=archive):
            data = archive[f"blobs/{descriptor['digest'].replace(':', '/')}"]
            assert descriptor["digest"] == f"sha256:{hashlib.sha256(data).hexdigest()}"
            assert descriptor["size"] == len(data)
            return data

        first = json.loads(archive["index.json"])["manifests"][0]
        assert first["annotations"]["io.containerd.image.name"] == reference
        manifest = json.loads(blob(first))
        files = {f"/{path}" for layer in manifest["layers"] for path in read_tar(blob(layer))}
        config = json.loads(blob(manifest["config"]))["config"]
        assert [*config["Entrypoint"], *config["Cmd"]][0] in files
        assert ("/nft" in files) == (name == "kube-proxy")


def test_containerd_asks_for_the_pause_image_that_is_there(members):
    config = tomllib.loads((recipe.GUEST / "root/etc/containerd/config.toml").read_text())
    wanted = config["plugins"]["io.containerd.grpc.v1.cri"]["sandbox_image"]
    assert wanted == json.loads(members["image.json"])["images"]["pause"]


def test_scripts_are_executable_in_the_guest_whatever_their_mode_here(tmp_path):
    with tarfile.open(write_tar(tmp_path / "a.tar", {"script": b"#!/bin/sh", "config": b"# text"})) as tar:
        assert [(member.mode, member.uid) for member in tar] == [(0o755, 0), (0o644, 0)]


async def test_failed_tool_is_reported_with_its_last_words(tmp_path):
    with pytest.raises(tools.ToolFailed, match=r"(?s)Baking failed.*no space"):
        await tools.run("Baking", "sh", "-c", "echo no space >&2; exit 1", cwd=tmp_path)


async def test_a_tool_has_the_proxy_under_the_name_that_apt_reads(tmp_path, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    assert await tools.run("Looking", "printenv", "http_proxy", cwd=tmp_path) == "http://127.0.0.1:1"


async def test_cancelling_a_tool_ends_its_children_too(tmp_path):
    started = asyncio.get_running_loop().create_future()
    script = "sleep 1000 & echo $!; wait"
    task = asyncio.create_task(tools.run("", "sh", "-c", script, cwd=tmp_path, on_line=started.set_result))
    child = psutil.Process(int(await started))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    wait_until_ended(child)


def test_killing_the_build_ends_what_its_tool_started():
    script = """
import asyncio
from boatyard.nodeimage import tools
asyncio.run(tools.run("", "sh", "-c", "sleep 1000 & echo $!; wait", cwd=".", on_line=print))
"""
    with subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE) as build:
        child = psutil.Process(int(build.stdout.readline()))
        build.kill()
    wait_until_ended(child)


def wait_until_ended(process):
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
