"""What `image load` and `cache add` take."""

import bz2
import gzip
import io
import json
import lzma
import random
import shutil
import subprocess
import sys
import tracemalloc

import pytest

from boatyard.cli.images import cache, sources
from boatyard.errors import BoatyardError
from boatyard.images import archive, references
from boatyard.images.parcel import Parcel
from tests.command_line import invoke
from tests.image_archives import digest, docker, oci, tar

LAYER = random.Random(1).randbytes(100_000)
APP = "docker.io/library/app:1"
NAME, REFERENCE = "io.containerd.image.name", "org.opencontainers.image.ref.name"
ZSTD, CAT = shutil.which("zstd"), shutil.which("cat")


def zstd(data):
    return subprocess.check_output([ZSTD, "-c"], input=data)


def doubling_indexes():
    """Each lists the next one twice."""
    paths = ["index.json", *(f"blobs/sha256/{number}" for number in range(60))]
    lists = ({"manifests": [{"digest": f"sha256:{number}"}] * 2} for number in range(len(paths)))
    return tar({path: json.dumps(each).encode() for path, each in zip(paths, lists, strict=True)})


COMPRESSIONS = [bytes, gzip.compress, bz2.compress, lzma.compress, zstd]


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    """It is also the whole PATH, so that no real engine is ever asked."""
    for variable in ("PATH", "BOATYARD_HOME", "BOATYARD_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "zstd").symlink_to(ZSTD)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def found(source, tag=None):
    with sources.opened([source], tag) as images:
        assert b"".join(Parcel(images, ""))  # which checks each digest
        return {name: [layer.digest for layer in image.layers] for image in images for name in image.names}


def in_file(directory, data, tag=None):
    (directory / "image").write_bytes(data)
    return found("image", tag)


def engine(directory, name, script):
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("app", "docker.io/library/app:latest"),
        ("team/app:v1.2", "docker.io/team/app:v1.2"),
        ("index.docker.io/app:1", APP),
        ("localhost/app", "localhost/app:latest"),
        ("registry:5000/a/b_c", "registry:5000/a/b_c:latest"),
        (f"example.test/app:1@{digest(b'')}", f"example.test/app@{digest(b'')}"),
        *((bad, None) for bad in ("App", "a b", "app:", "-app", "app:$(id)", "app\n", "", "0123456789ab")),
    ],
)
def test_a_name_is_spelt_out_as_the_kubelet_would(text, name):
    assert references.parse(text) == name


@pytest.mark.parametrize("compress", COMPRESSIONS)
def test_an_archive_is_read_however_it_is_compressed(directory, compress):
    assert in_file(directory, compress(docker(["app:1"], LAYER, LAYER))) == {APP: [digest(LAYER)] * 2}


@pytest.mark.parametrize("compress", COMPRESSIONS)
def test_a_truncated_or_garbled_archive_is_refused(directory, compress):
    whole = compress(docker(["app:1"], LAYER))
    for damaged in (whole[:50_000], whole[:6] + b"garbled" * 1000, b""):
        with pytest.raises(BoatyardError, match="damaged"):
            in_file(directory, damaged)


def test_an_archive_may_come_through_a_pipe(directory, monkeypatch):
    (directory / "image").write_bytes(zstd(docker(["app:1"], LAYER)))
    with subprocess.Popen([CAT, "image"], stdout=subprocess.PIPE, text=True) as cat:
        monkeypatch.setattr(sys, "stdin", cat.stdout)
        assert found("-") == {APP: [digest(LAYER)]}


@pytest.mark.parametrize("annotations", [{NAME: APP, REFERENCE: "1"}, {REFERENCE: "app:1"}])
def test_an_oci_archive_gives_its_image_for_the_nodes_platform(directory, annotations):
    data = oci(annotations, LAYER, architectures=("arm64", "amd64"), compressed=True)
    assert in_file(directory, data) == {APP: [digest(gzip.compress(LAYER, mtime=0))]}


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (oci({REFERENCE: "latest"}, LAYER), "--tag"),
        (docker(None, LAYER), "--tag"),
        (docker(["app:1"], LAYER, architecture="arm64"), "is for linux/arm64.*--platform"),
        (docker(["boatyard.local/pause:3.10"], LAYER), "cluster's own"),
        (docker(["app;reboot"], LAYER), "cannot name an image"),
        (tar({"notes.txt": LAYER}), "no Docker or OCI image"),
        (tar({"manifest.json": b'{"a web page": 1}'}), "damaged"),
        (tar({"manifest.json": "manifest.json"}), "damaged"),
        (tar({"manifest.json": bytes(2**24 + 1)}), "over 16 MiB"),
        (doubling_indexes(), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_no_pod_could_use_is_refused_with_the_cure(directory, data, complaint):
    with pytest.raises(BoatyardError, match=complaint):
        in_file(directory, data)


@pytest.mark.parametrize("whole", [docker(["app:1"], b"layer"), oci({NAME: APP}, b"layer")], ids=len)
def test_an_archive_with_any_byte_changed_is_refused_in_words_or_has_its_layer_whole(whole):
    dice, used, refused = random.Random(0), [at for at, byte in enumerate(whole) if byte], 0
    for _ in range(300):
        changed = bytearray(whole)
        changed[dice.choice(used)] = dice.choice(b'0179a"[]{}:,-\0\xff')
        try:
            assert b"layer\0" in b"".join(Parcel(archive.read(io.BytesIO(changed), "It"), ""))
        except BoatyardError:
            refused += 1
        except AssertionError:  # only if the change took its name away
            assert not archive.read(io.BytesIO(changed), "It")[0].names
    assert refused > 100


def test_a_tag_names_an_image_that_has_none(directory):
    assert list(in_file(directory, oci({}, LAYER), "app:1")) == [APP]


def test_a_name_comes_from_the_first_engine_that_has_it_and_keeps_the_users_spelling(directory):
    (directory / "saved").write_bytes(docker(["localhost/app:latest"], LAYER))
    (directory / "app").mkdir()
    engine(directory, "docker", "echo no daemon >&2; exit 1")
    engine(
        directory, "podman", f'[ "$*" = "image save app" ] && exec {CAT} saved; echo unknown >&2; exit 125'
    )
    assert found("app") == {"docker.io/library/app:latest": [digest(LAYER)]}
    with pytest.raises(BoatyardError, match="docker: no daemon\npodman: unknown"):
        found("other:1")


def test_no_engine_is_asked_for_what_looks_like_a_file(directory):
    engine(directory, "docker", ": >asked")
    for source in ("missing.tar", "./missing", "--output=x"):
        with pytest.raises(BoatyardError, match="There is no file"):
            found(source)
    assert not (directory / "asked").exists()


def test_a_large_compressed_image_takes_little_memory(directory):
    (directory / "image").write_bytes(zstd(docker(["app:1"], bytes(40 * 2**20))))
    tracemalloc.start()
    try:
        with sources.opened(["image"], None) as images:
            assert sum(map(len, Parcel(images, ""))) > 40 * 2**20
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()


def test_the_cache_keeps_the_latest_image_of_each_name_for_its_owner_alone(directory):
    for layer in (b"old", LAYER):
        (directory / "image").write_bytes(docker(["app:1", "other"], layer))
        assert invoke("cache", "add", "image").code == 0
    assert invoke("cache", "delete", "other").code == 0
    assert "has no docker.io/library/other" in invoke("cache", "delete", "other").err
    assert [row["name"] for row in json.loads(invoke("cache", "list", "-o", "json").out)] == [APP]
    with cache.opened() as (image,):
        assert image.layers[0].digest == digest(LAYER)
    assert (directory / "image-cache").stat().st_mode & 0o077 == 0
