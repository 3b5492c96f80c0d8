import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from boatyard.cli import configfiles, contexts
from boatyard.errors import BoatyardError

THEIRS = """\
apiVersion: v1
kind: Config
clusters:
- name: dev
  cluster:
    server: https://127.0.0.1:1
users:
- name: "y"
  user:
    token: "1e3"
    auth-provider:
      config:
        expiry: 2027-01-02T03:04:05Z
        port: 0123
contexts:
- name: work
  context:
    cluster: dev
    user: "y"
current-context: work
"""


def add(files, name="web", owner=None, server="https://127.0.0.1:2", select=True):
    admin = {
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": {"client-key-data": "a2V5"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    return contexts.add(files, owner or name, admin, select=select)


def read(file):
    return yaml.safe_load(file.read_text())


def names(file, section="contexts"):
    return [entry["name"] for entry in read(file)[section]]


@pytest.fixture
def theirs(tmp_path):
    (tmp_path / "config").write_text(THEIRS)
    return tmp_path / "config"


def test_a_new_file_is_private_and_has_the_context_selected(tmp_path):
    file = tmp_path / "home/.kube/config"
    assert add([file]) == read(file)["current-context"] == "web"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert list(file.parent.iterdir()) == [file]


def test_adding_and_removing_leaves_other_entries_to_the_letter(theirs):
    add([theirs], select=False)
    assert contexts.remove([theirs], "web") == ["web"]
    assert theirs.read_text() == THEIRS


@pytest.mark.parametrize(
    "spell",
    [
        lambda config: json.dumps(config, indent="\t"),
        lambda config: yaml.safe_dump(config).replace("\n", "\t\n"),
        lambda config: "\ufeff" + yaml.safe_dump(config, allow_unicode=True).replace("\n", "\r\n"),
        lambda config: f"---\n# nothing\n---\n{yaml.safe_dump(config)}---\n",
    ],
    ids=["JSON with tabs", "trailing tabs", "from Windows", "empty documents"],
)
def test_a_file_that_kubectl_reads_keeps_its_meaning(theirs, spell):
    config = {"users": [{"name": "Zoë", "user": {"token": "007"}}], "preferences": {"colors": True}}
    theirs.write_bytes(spell(config).encode())
    add([theirs], select=False)
    contexts.remove([theirs], "web")
    assert read(theirs) == config | {"clusters": [], "contexts": []}


def test_somebody_elses_name_is_neither_overwritten_nor_removed(theirs):
    assert add([theirs], "dev", owner="one home") == "dev@boatyard"
    assert add([theirs], "dev", owner="another home") == "dev@boatyard-2"
    assert add([theirs], "dev", owner="one home") == "dev@boatyard"
    contexts.remove([theirs], "one home")
    assert names(theirs, "clusters") == ["dev", "dev@boatyard-2"]
    assert read(theirs)["clusters"][0] == yaml.safe_load(THEIRS)["clusters"][0]
    assert read(theirs)["current-context"] == ""


def test_a_link_and_its_targets_mode_are_kept(theirs, tmp_path):
    theirs.chmod(0o640)
    link = tmp_path / "link"
    link.symlink_to(theirs)
    add([link, theirs])
    assert link.is_symlink()
    assert names(theirs) == ["work", "web"]
    assert stat.S_IMODE(theirs.stat().st_mode) == 0o640


def test_new_entries_go_to_the_first_file_that_exists_or_else_the_last(theirs, tmp_path):
    first, last = tmp_path / "first", tmp_path / "last"
    add([first, theirs, last])
    assert "web" in names(theirs)
    assert not last.exists()
    add([first, last])
    assert names(last) == ["web"]
    assert not first.exists()


def test_entries_are_refreshed_where_they_are_and_keep_the_users_changes(theirs, tmp_path):
    second = tmp_path / "second"
    add([second])
    config = read(second)
    config["contexts"][0]["name"] = "mine"
    config["contexts"][0]["context"]["namespace"] = "team"
    second.write_text(yaml.safe_dump(config))
    assert add([theirs, second], server="https://127.0.0.1:3") == "mine"
    assert read(second)["clusters"][0]["cluster"]["server"] == "https://127.0.0.1:3"
    assert read(second)["contexts"][0]["context"]["namespace"] == "team"
    assert theirs.read_text() == THEIRS.replace("current-context: work", "current-context: mine")


def test_ten_writers_at_once_lose_nothing(theirs):
    wanted = [f"c{number}" for number in range(10)]
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(lambda name: add([theirs], name), wanted)) == wanted
        assert sorted(names(theirs)) == [*wanted, "work"]
        list(pool.map(lambda name: contexts.remove([theirs], name), wanted))
    assert names(theirs) == ["work"]


def test_kubectls_lock_is_respected_and_left_in_place(theirs, monkeypatch):
    monkeypatch.setattr(configfiles, "LOCK_SECONDS", 0.05)
    lock = theirs.with_name("config.lock")
    lock.touch()
    with pytest.raises(BoatyardError, match=r"config\.lock"):
        add([theirs])
    assert lock.exists()
    assert theirs.read_text() == THEIRS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("token: hunter2: {", "line 1: mapping values"),
        ("token: !hunter2", "line 1"),
        ("token: hunter2\0", "UTF-8"),
        ("- hunter2", "not a kubeconfig"),
        ("clusters: hunter2", "clusters is not a list"),
        ("users: [{name: [hunter2]}]", "users is not a list"),
        ("users: [{name: hunter2}]\nusers: []", "line 2: a key is given twice"),
        ("users: [{name: hunter2}]\n---\nusers: []", "several YAML documents"),
    ],
)
def test_a_damaged_file_is_named_but_neither_quoted_nor_replaced(theirs, text, cause):
    theirs.write_text(text)
    with pytest.raises(BoatyardError, match=f"{theirs}.*{cause}") as error:
        add([theirs])
    assert "hunter2" not in str(error.value)
    assert theirs.read_text() == text


def test_removing_from_no_file_makes_none(tmp_path):
    assert contexts.remove([tmp_path / ".kube/config"], "web") == []
    assert not list(tmp_path.iterdir())
