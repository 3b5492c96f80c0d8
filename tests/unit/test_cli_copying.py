"""`boatyard cp`, with the host's bash and a scratch directory standing in for SSH and the node."""

import io
import os
import subprocess
import tarfile
from contextlib import contextmanager

import pytest

from boatyard.cli import copying, management, shell, unpacking
from boatyard.cli.options import Target
from boatyard.errors import BoatyardError

ODD = "it's $(a) -b,\n*"


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Where relative paths on a node lead. Each node has a directory in it."""

    @contextmanager
    def ssh(route, name, command, options, **streams):
        with subprocess.Popen(["bash", "-c", command], cwd=tmp_path / name, **streams) as process:
            yield process

    def find(target, work, cluster, name):
        return shell.Route(endpoint="", key="", host_key="", nodes={name or "control-plane": 0})

    for name in ("host/app/sub", "control-plane", "worker"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "host/app/sub" / ODD).write_text("odd")
    (tmp_path / "host/app/run").write_text("run")
    (tmp_path / "host/app/run").chmod(0o755)
    (tmp_path / "host/app/link").symlink_to("/no/such/place")
    monkeypatch.setattr(shell, "ssh", ssh)
    monkeypatch.setattr(management, "run", find)
    monkeypatch.setenv("HOME", str(tmp_path / "host"))
    monkeypatch.chdir(tmp_path / "host")
    return tmp_path / "control-plane"


def cp(source, destination):
    copying.copy(Target(), str(source), str(destination))


def contents(directory):
    return {
        str(path.relative_to(directory)): path.readlink()
        if path.is_symlink()
        else (path.is_file() and path.read_text(), os.access(path, os.X_OK))
        for path in directory.rglob("*")
    }


def test_a_directory_goes_to_a_node_between_nodes_and_back(node):
    host = node.with_name("host")
    cp("~/app", node / "new/place")
    cp("dev:new/place", f"worker:{ODD}/")
    cp(f"worker:{ODD}/place", "back")
    assert (
        contents(node.with_name("worker") / ODD / "place")
        == contents(host / "back")
        == contents(host / "app")
    )


def test_a_file_goes_into_a_directory_or_takes_the_name_given(node):
    cp("app/run", node)
    cp("app/run", ":bin/other")
    cp(f"app/sub/{ODD}", ":bin/")
    assert contents(node) == {
        **dict.fromkeys(("run", "bin/other"), ("run", True)),
        "bin": (False, True),
        f"bin/{ODD}": ("odd", False),
    }
    cp(":bin/other", ".")
    cp(":bin/other", "~/deep/name")
    assert (
        contents(node.with_name("host")).items()
        >= dict.fromkeys(("other", "deep/name"), ("run", True)).items()
    )


def test_a_dot_copies_a_directorys_contents(node):
    cp("app/.", node)
    cp(":sub/.", ".")
    assert contents(node) == contents(node.with_name("host") / "app")
    assert (node.with_name("host") / ODD).read_text() == "odd"


@pytest.mark.parametrize(
    ("source", "destination", "message"),
    [
        ("absent", ":a", "no file or directory"),
        (":absent", "a", "failed on control-plane.*absent: No such file"),
        ("app", "relative", "give its full path"),
        ("app", "worker:", "A path is missing"),
        ("app", ":file/below", "failed on control-plane"),
    ],
)
def test_a_copy_that_cannot_be_made_says_why(node, source, destination, message):
    (node / "file").touch()
    with pytest.raises(BoatyardError, match=message):
        cp(source, destination)


@pytest.mark.parametrize(
    "members",
    [
        [("top/../outside/file", None)],
        [("top/link", "../outside"), ("top/link/file", None)],
        [("top/link", "../outside"), ("top/link/deeper/file", None)],
        [("top", "outside"), ("top/file", None)],
    ],
)
def test_a_node_cannot_write_outside_the_destination(tmp_path, members):
    (tmp_path / "outside").mkdir()
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, link in members:
            member = tarfile.TarInfo(name)
            if link:
                member.type, member.linkname = tarfile.SYMTYPE, link
            tar.addfile(member)
    stream.seek(0)
    with pytest.raises(BoatyardError, match="would lead out"):
        unpacking.unpack(stream, tmp_path / "copy")
    assert not contents(tmp_path / "outside")
