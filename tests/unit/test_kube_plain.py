import json

import pytest
import yaml

from boatyard.errors import BoatyardError
from boatyard.kube import configfile, plain
from boatyard.kube.connection import load_access
from boatyard.kube.kubeconfig import kubeconfig_for
from boatyard.pki import KeyPair

AUTHORITY = KeyPair.authority("test")
ADMIN = AUTHORITY.issue("admin")


@pytest.fixture
def written(tmp_path):
    def write(**additions):
        keys = AUTHORITY.certificate, ADMIN.certificate, ADMIN.key
        config = kubeconfig_for("one", "https://127.0.0.1:1/", *keys, tls_server_name="inner")
        for part, fields in additions.items():
            config[f"{part}s"][0][part] |= fields
        (tmp_path / "config").write_text(yaml.dump(config))
        return tmp_path / "config"

    return write


async def test_a_plain_kubeconfig_is_read_as_the_loader_reads_it(written, monkeypatch):
    def facts(access):
        return vars(access) | {"tls": (access.tls.get_ca_certs(), access.tls.verify_flags)}

    file = written(context={"namespace": "team"})
    assert plain.read(configfile.choose(str(file), "one"))
    quick = await load_access(file, None)
    monkeypatch.setattr(plain, "read", lambda *_: None)
    assert facts(quick) == facts(await load_access(file, None))


@pytest.mark.parametrize(
    "additions",
    [
        {"cluster": {"proxy-url": "http://127.0.0.1:1"}},
        {"cluster": {"insecure-skip-tls-verify": True}},
        {"cluster": {"certificate-authority-data": ""}},
        {"user": {"token": "secret"}},
        {"user": {"client-key-data": "AAAA"}},
    ],
)
def test_any_other_is_left_to_the_loader(written, additions):
    assert plain.read(configfile.choose(str(written(**additions)), None)) is None


WITH_TOKEN = """\
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
users:
- name: u
  user:
    token: hunter2
contexts: [{name: büro, context: {cluster: c, user: u, namespace: team}}]
current-context: büro
"""


@pytest.mark.parametrize(
    "saved",
    [
        WITH_TOKEN.replace("\n", "\t\r\n").encode("utf-8-sig"),
        WITH_TOKEN.encode("utf-16"),
        f"---\n# 更大\n---\n{WITH_TOKEN}---\n".encode(),
        json.dumps(yaml.safe_load(WITH_TOKEN), indent="\t").encode(),
        WITH_TOKEN.replace("token: hunter2", "tokenFile: token").encode(),
    ],
    ids=["windows", "powershell", "empty documents", "JSON with tabs", "a token in a file"],
)
async def test_a_kubeconfig_is_read_however_it_was_saved(tmp_path, saved):
    (tmp_path / "token").write_text("hunter2\n")
    (tmp_path / "a:b").write_bytes(saved)
    access = await load_access(tmp_path / "a:b", None)
    assert (access.server, access.namespace) == ("https://127.0.0.1:1", "team")
    assert access.authorization == "Bearer hunter2"


async def test_of_several_files_the_first_to_define_a_name_wins(tmp_path):
    texts = {"empty": "", "first": "current-context: büro\nusers: [{name: u, user: {token: first}}]"}
    texts["second"] = WITH_TOKEN.replace("current-context: büro", "current-context: other")
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    access = await load_access(":".join(str(tmp_path / name) for name in ("missing", *texts)), None)
    assert (access.authorization, access.namespace) == ("Bearer first", "team")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("current-context: büro", "", "no current-context"),
        ("current-context: büro", "current-context: other", 'no context "other"'),
        ("name: u", "name: v", 'no user "u"'),
        ("server:", "sever:", "no server"),
        ("hunter2", "hunter2: {", "line 5"),
        ("token:", "client-certificate: absent.pem\n    token:", "absent.pem"),
        ("token:", "client-certificate-data: [hunter2]\n    token:", "wrong type"),
    ],
)
async def test_a_faulty_kubeconfig_is_named_with_the_cause_and_never_quoted(tmp_path, old, new, cause):
    (tmp_path / "config").write_text(WITH_TOKEN.replace(old, new))
    with pytest.raises(BoatyardError, match=f"{tmp_path / 'config'}.*{cause}") as error:
        await load_access(tmp_path / "config", None)
    assert "hunter2" not in str(error.value)
