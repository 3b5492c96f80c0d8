"""The CLI's side of a load and the guest's images.sh together, on pretend nodes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from boatyard.cli.images import calls, loading, sources, stock
from boatyard.cli.shell import Route
from boatyard.errors import BoatyardError
from tests import image_archives
from tests.unit import pretend_node

ROUTE = Route(endpoint="https://127.0.0.1:1", key="", host_key="", nodes={"control-plane": 0, "worker": 1})
BASE, APP, NEWER = b"b" * 70_000, b"a" * 50_000, b"n" * 60_000
NAME = "docker.io/library/app:1"


class Nodes:
    def __init__(self, directory):
        self.directory = directory

    def load(self, name, *layers, spoil=bytes, **options):
        file = self.directory / "image.tar"
        file.write_bytes(spoil(image_archives.docker([name], *layers)))
        with sources.opened([str(file)], None) as images:
            return loading.send(ROUTE, images, **options)

    def share(self):
        with calls.call(ROUTE, "control-plane", "The copy failed", "share", "10.243.0.2") as node:
            node.input.write(b"host key\nclient key\n")
            node.input.close()
            node.output.read()

    def layers_sent(self, node):
        """Their sizes."""
        sizes = map(int, (self.directory / node / "sent").read_text().split())
        return sorted(size for size in sizes if size > 10_000)

    def images(self, node):
        return json.loads((self.directory / node / "images.json").read_text())


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    for program in ("ssh", "ctr"):
        (tmp_path / program).write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -IS "{pretend_node.__file__}" {program} "$@"\n'
        )
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PRETEND_NODES", str(tmp_path))
    yield Nodes(tmp_path)
    assert not list(tmp_path.glob("*/boatyard/images/*"))


def test_only_what_a_node_lacks_is_sent_and_a_new_image_takes_over_its_tag(nodes):
    assert nodes.load("app:1", BASE, APP, APP) == [NAME]
    first = nodes.images("control-plane")[NAME]
    assert "io.cri-containerd.pinned=pinned" in first[1]
    assert nodes.load("app:1", BASE, APP, APP) == []
    assert nodes.load("app:1", BASE, NEWER, replacing=False) == []
    assert nodes.load("app:1", BASE, NEWER) == [NAME]
    assert nodes.images("control-plane")[NAME][0] != first[0]
    assert nodes.layers_sent("control-plane") == sorted(map(len, (BASE, APP, NEWER)))


def test_a_worker_follows_the_control_plane_through_loads_and_removals(nodes):
    nodes.load("app:1", BASE, APP)
    nodes.load("other:1", BASE, NEWER)
    nodes.share()
    assert nodes.images("worker") == nodes.images("control-plane")
    assert calls.output(ROUTE, "control-plane", "", "remove", NAME) == [NAME]
    nodes.share()
    assert nodes.layers_sent("worker") == sorted(map(len, (BASE, APP, NEWER)))
    (row,) = stock.listed(ROUTE)
    assert (row["name"], row["source"], row["nodes"]) == (
        "docker.io/library/other:1",
        "loaded",
        list(ROUTE.nodes),
    )


def test_removal_takes_the_name_by_id_only_with_the_last_other_name(nodes):
    digest, file = image_archives.digest(b"manifest"), nodes.directory / "control-plane/images.json"
    file.parent.mkdir()
    file.write_text(json.dumps(dict.fromkeys(("a:1", "b:1", "sha256:1d"), (digest, "-"))))
    assert stock.remove(ROUTE, ["a:1", "never:1"]) == ["a:1"]
    assert set(nodes.images("control-plane")) == {"b:1", "sha256:1d"}
    stock.remove(ROUTE, ["b:1"])
    assert nodes.images("control-plane") == {}


def test_a_layer_with_a_wrong_checksum_names_nothing_on_the_node(nodes):
    with pytest.raises(BoatyardError, match="wrong checksum"):
        nodes.load("app:1", BASE, APP, spoil=lambda data: data.replace(APP, APP[:-1] + b"!"))
    assert stock.listed(ROUTE) == []


def test_a_failed_import_names_the_node_and_the_cause_and_can_be_repeated(nodes):
    full = nodes.directory / "control-plane/full"
    full.parent.mkdir()
    full.touch()
    with pytest.raises(BoatyardError, match="on control-plane: ctr: no space left"):
        nodes.load("app:1", APP)
    full.unlink()
    assert nodes.load("app:1", APP) == [NAME]


def test_an_image_that_would_fill_the_disk_is_refused_before_it_is_sent(nodes):
    line = calls.line("receive").replace("/var/lib/", f"{nodes.directory}/control-plane/")
    done = subprocess.run(
        ["bash", "-c", line], input=f"{2**60} app:1 sha256:0\n".encode(), capture_output=True
    )
    assert done.returncode == 1
    assert b"MiB free" in done.stderr


def test_a_failed_save_leaves_the_earlier_file(tmp_path: Path):
    def failing():
        yield b"half"
        raise BoatyardError("gone")

    (tmp_path / "app.tar").write_bytes(b"earlier")
    with pytest.raises(BoatyardError):
        stock.write_whole(tmp_path / "app.tar", failing())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
