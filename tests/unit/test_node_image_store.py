"""The images here are stand-ins of a few bytes. The real-VM tests boot what a real build makes."""

import io
import json
import os
import random
import shutil
import subprocess
import tarfile
from unittest.mock import ANY, patch

import pytest
from typer.testing import CliRunner

from boatyard import paths
from boatyard.cli.node_image import app
from boatyard.errors import BoatyardError, NeedsPerson
from boatyard.nodeimage import contents, debian, recipe, store
from boatyard.nodeimage.exporting import export
from boatyard.nodeimage.importing import import_
from boatyard.nodeimage.prune import prune
from boatyard.sources import programs, receipts, versions

VERSION = "1.33.4"
OLD = "0" * 32


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def cannot_build(monkeypatch):
    return lambda: monkeypatch.setenv("PATH", "")


def make_disk(path, *options):
    subprocess.run(["qemu-img", "create", "-qf", "qcow2", *options, path, "1M"], check=True)


def plant(digest=None, version=VERSION):
    digest = digest or recipe.image_digest(version)
    listing = contents.Contents(digest=digest, kubernetes=version, etcd=programs.ETCD_VERSION)
    for name in listing.members():
        (paths.cache() / name).parent.mkdir(parents=True, exist_ok=True)
        (paths.cache() / name).write_text(name)
    image = paths.images() / digest
    (image / "image.json").write_text(json.dumps({"kubernetesVersion": version}))
    make_disk(image / "disk.qcow2")
    return image


async def carry_away(tmp_path):
    """Exports the image, and empties the cache as if on another host."""
    await export(VERSION, tmp_path / "image.tgz", print)
    shutil.rmtree(paths.cache())
    return tmp_path / "image.tgz"


def rewrite(file, change):
    with tarfile.open(file) as archive:
        members = [(member, archive.extractfile(member).read()) for member in archive]
    with tarfile.open(file, "w") as archive:
        for member, data in change(members):
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


async def assert_refused(file, reason):
    with pytest.raises(BoatyardError, match=reason):
        await import_(file, print)
    assert [path for path in paths.cache().rglob("*") if path.is_file() and path.suffix != ".lock"] == []


async def test_missing_tools_are_named_by_package(cannot_build):
    cannot_build()
    with pytest.raises(NeedsPerson, match=r"apt-get install mmdebstrap .*uidmap"):
        await store.ensure(VERSION, print)


async def test_imported_image_serves_a_host_with_no_tools_and_no_network(tmp_path, cannot_build):
    original = recipe.files(plant())
    file = await carry_away(tmp_path)
    cannot_build()
    await import_(file, print)
    image = await store.ensure(await versions.resolve("1.33"), pytest.fail)
    assert recipe.files(image.path) == original | {store.IMPORTED_MARK: b"", receipts.NAME: ANY}
    assert (image.path / "disk.qcow2").stat().st_mode & 0o077 == 0
    assert os.access(await programs.kubectl(VERSION, pytest.fail), os.X_OK)
    assert os.access(await programs.etcd(pytest.fail), os.X_OK)


async def test_image_from_another_boatyard_stands_in_until_a_current_one_exists(tmp_path, monkeypatch):
    with monkeypatch.context() as other:
        other.setattr(recipe, "REVISION", "another")
        foreign = plant()
        file = await carry_away(tmp_path)
    await import_(file, print)
    with monkeypatch.context() as bare:
        bare.setenv("PATH", "")
        assert (await store.ensure(VERSION, print)).path == foreign
        with pytest.raises(NeedsPerson):
            await store.ensure("1.34.3", print)
    assert prune(everything=False) == []
    current = plant()
    assert (await store.ensure(VERSION, print)).path == current
    assert [image.path for image in prune(everything=False)] == [foreign]


def special(name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, contents.NAME
    return member, b""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: [*m[:-1], (m[-1][0], b"changed")], "checksum"),
        (lambda m: m[:-1], "kubernetes.tar is not where"),
        (lambda m: m[1:], "boatyard-node-image.json is not where"),
        (lambda m: [*m, (tarfile.TarInfo("../escaped"), b"")], "more than a node image"),
        (lambda m: [m[0], (tarfile.TarInfo("../../../escaped"), b""), *m[1:]], "not where"),
        (lambda m: [*m[:-1], special(m[-1][0].name, tarfile.SYMTYPE)], "not where"),
        (lambda m: [*m[:-1], special(m[-1][0].name, tarfile.LNKTYPE)], "not where"),
        (lambda m: [(m[0][0], m[0][1].replace(b'"digest": "', b'"digest": "../')), *m[1:]], "contents"),
        (lambda m: [(m[0][0], m[0][1].replace(b'"format": 1', b'"format": 2')), *m[1:]], "newer"),
        (lambda m: [(m[0][0], b" " * 100_000)], "no room"),
    ],
)
async def test_altered_archive_is_refused(tmp_path, change, reason):
    plant()
    file = await carry_away(tmp_path)
    rewrite(file, change)
    await assert_refused(file, reason)
    assert not list(tmp_path.rglob("escaped"))


async def test_archive_that_is_cut_short_or_garbled_is_refused(tmp_path):
    plant()
    file = await carry_away(tmp_path)
    whole, seeded = file.read_bytes(), random.Random(1)
    for cut in (0, 1, *(seeded.randrange(len(whole) // 2) for _ in range(15))):
        for damaged in (whole[:cut], whole[:cut] + seeded.randbytes(64) + whole[cut + 64 :]):
            file.write_bytes(damaged)
            await assert_refused(file, "Cannot import")


@pytest.mark.parametrize("option", ["backing_fmt=raw,backing_file", "data_file"])
async def test_disk_that_names_a_host_file_is_refused(tmp_path, option):
    (tmp_path / "private").write_bytes(bytes(512))
    make_disk(plant() / "disk.qcow2", "-o", f"{option}={tmp_path / 'private'}")
    await assert_refused(await carry_away(tmp_path), "self-contained")


@pytest.mark.parametrize("text", ['{"kubernetesVersion": "1.34.3"}', "[]", "{}"])
async def test_image_of_another_version_than_listed_is_refused(tmp_path, text):
    image = store.NodeImage.at(plant())
    (image.path / "image.json").write_text(text)
    with patch.object(store, "ensure", return_value=image):
        file = await carry_away(tmp_path)
    await assert_refused(file, "does not describe")


@pytest.mark.parametrize("name", ["disk.qcow2", "image.json"])
async def test_damaged_image_is_never_used_and_importing_mends_it(tmp_path, cannot_build, name):
    original = (plant() / name).read_bytes()
    file = await carry_away(tmp_path)
    cannot_build()
    os.truncate((await import_(file, print)).path / name, 9)
    assert store.images() == []
    with pytest.raises(NeedsPerson, match="node-image import"):
        await store.ensure(VERSION, print)
    await import_(file, print)
    assert ((await store.ensure(VERSION, print)).path / name).read_bytes() == original


async def test_prune_removes_damaged_images_and_keeps_what_is_newer_or_not_boatyards():
    damaged, newer = plant(), plant(OLD)
    (damaged / "image.json").write_text("{")
    (newer / receipts.NAME).write_text('{"format": 2}')
    theirs = [paths.images() / "album", debian.entry().with_name("patches")]
    for directory in theirs:
        directory.mkdir(parents=True)
    with pytest.raises(BoatyardError, match="node-image prune"):
        await store.ensure(VERSION, print)
    prune(everything=True)
    assert [path.exists() for path in (damaged, newer, *theirs)] == [False, True, True, True]


def test_prune_keeps_only_what_would_be_used_again():
    current, _ = plant(), plant(OLD)
    leftovers = [paths.images() / f".{'1' * 32}.partial", debian.entry().with_name(OLD)]
    for directory in (*leftovers, debian.entry()):
        directory.mkdir(parents=True)
    assert [image.digest for image in prune(everything=False)] == [OLD]
    assert [path.exists() for path in (current, debian.entry(), *leftovers)] == [True, True, False, False]
    prune(everything=True)
    assert store.images() == []
    assert not debian.entry().exists()


def test_commands_export_import_list_and_prune(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    digest, file = plant().name, str(tmp_path / "a, b.tgz")
    run("export", file, "--kubernetes-version", "1.33")
    assert digest[:12] in run("prune", "--all")
    assert json.loads(run("list", "-o", "json")) == []
    run("import", file)
    [listed] = json.loads(run("list", "-o", "json"))
    assert (listed["digest"], listed["kubernetesVersion"], listed["imported"]) == (digest, VERSION, True)
    assert VERSION in run("list")
