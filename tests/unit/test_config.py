import json

import pytest

from boatyard.cli import defaults
from tests.command_line import invoke

CLEAN = 'memory = "4g"\ncpus = 3\nkubernetes-version = "1.40"\n'
READ = {"memory": "4Gi", "cpus": "3", "kubernetes-version": "1.40"}


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path))
    return defaults.file()


def data(*line):
    result = invoke(*line, "-o", "json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def test_defaults_shape_a_new_cluster_and_flags_win():
    for setting in (
        "memory 4096",
        "cpus 4",
        "nodes 2",
        "disk-size 30g",
        "kubernetes-version 1.33",
        "profile web",
    ):
        assert invoke("config", "set", *setting.split()).code == 0
    assert invoke("config", "get", "memory").out == "4Gi\n"
    manifest = data("start", "--dry-run", "--cpus", "3")
    sizes = {"cpus": 3, "memory": "4Gi", "disk": "30Gi"}
    assert manifest["metadata"]["name"] == "web"
    assert manifest["spec"] == {
        "kubernetesVersion": "1.33",
        "controlPlane": sizes,
        "nodePools": [{"name": "workers", "replicas": 1, **sizes}],
    }
    invoke("config", "unset", "memory")
    assert invoke("config", "get", "memory").code == 1


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        f"# größer, 更大\n\n{CLEAN.rstrip()}\t# pinned".encode(),
        b"memory = 4096\ncpus = '3'\nkubernetes-version = 1.40\n",
    ],
    ids=["crlf", "bom", "comments", "unquoted"],
)
def test_the_file_is_read_and_changed_as_people_save_it(file, saved):
    file.write_bytes(saved)
    assert data("config", "view") == READ
    invoke("config", "set", "nodes", "2")
    assert data("config", "view") == READ | {"nodes": "2"}


def test_a_change_keeps_comments_and_a_link(file, tmp_path):
    file.symlink_to(tmp_path / "dotfiles.toml")
    file.write_text('# mine\nmemory = "4g" # for the database\ncpus = 3\n')
    invoke("config", "set", "memory", "8g")
    invoke("config", "unset", "cpus")
    assert (tmp_path / "dotfiles.toml").read_text() == '# mine\nmemory = "8Gi" # for the database\n'


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (b"cpus = 2\nmemory = 4g\n", "line 2"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (b"memroy = 4096", 'no setting "memroy"'),
        (b"memory = 8", "Did you mean 8g?"),
        (b"cpus = [2]", "whole number"),
        (b"profile = true", "cannot name a cluster"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(file, saved, words):
    file.write_bytes(saved)
    code, _, complaint = invoke("start", "--dry-run")
    assert code == 1
    assert str(file) in complaint
    assert words in complaint


def test_a_bad_setting_can_be_removed_by_command(file):
    file.write_text("memroy = 4096\ncpus = 0\n")
    invoke("config", "unset", "memroy")
    invoke("config", "set", "cpus", "2")
    assert data("config", "view") == {"cpus": "2"}


@pytest.mark.parametrize("line", ["set cpus max", "set driver docker", "set colour red", "unset colour"])
def test_a_bad_value_is_refused_and_nothing_is_written(file, line):
    assert invoke("config", *line.split()).code == 1
    assert not file.exists()
