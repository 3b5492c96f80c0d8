"""Mirrors, proxies and CAs: from the options of `start` to a node's files."""

import json
import ssl
import subprocess
import tomllib

import pytest

from boatyard import authorities, pki
from boatyard.bootstrap import pulls
from boatyard.bootstrap.protocol import PullSettings
from boatyard.cli.images.pull_options import PullOptions
from boatyard.cli.options import Target
from tests.command_line import invoke

CA = pki.KeyPair.authority("test")
DER = ssl.PEM_cert_to_DER_cert(CA.certificate)


def dry_run(*options):
    result = invoke("start", "--dry-run", "-o", "json", *options)
    return json.loads(result.out)["spec"] if result.code == 0 else result.err


@pytest.mark.parametrize(
    "saved",
    [
        CA.certificate.replace("\n", "\r\n").strip().encode("utf-8-sig"),
        CA.certificate.encode("utf-16"),
        f"Bag Attributes\nsubject=/CN=é\n{CA.certificate}{CA.key}".encode(),
        CA.certificate.replace("\n", " ").encode(),
        CA.certificate.replace("\n", "\\n").encode(),
        ssl.DER_cert_to_PEM_cert(DER + b"\x30\x00").replace(" CERT", " TRUSTED CERT").encode(),
        DER,
    ],
    ids=["windows", "powershell", "with a key", "folded", "escaped", "trusted", "der"],
)
def test_a_certificate_is_read_however_it_was_saved(saved):
    assert authorities.from_file(saved) == CA.certificate


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("ca.pem", "no .BEGIN"),
        (CA.certificate[:200], "cut short"),
        (CA.certificate.replace("MII", "AAA"), "damaged"),
    ],
    ids=["a path", "half", "garbled"],
)
def test_what_is_no_certificate_is_refused(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        authorities.tidy(text)


def test_minikubes_options_become_the_spec(tmp_path):
    (tmp_path / "ca.der").write_bytes(DER)
    assert dry_run(
        "--registry-mirror=https://a.test,http://b.test:81",
        "--registry-mirror=quay.io=https://a.test/v2/quay",
        "--insecure-registry=http://c.test:5000/",
        f"--trusted-ca={tmp_path / 'ca.der'}",
    ) == {
        "registryMirrors": {
            "docker.io": ["https://a.test", "http://b.test:81"],
            "quay.io": ["https://a.test/v2/quay"],
        },
        "insecureRegistries": ["c.test:5000"],
        "trustedCAs": [CA.certificate],
    }
    assert "address range" in dry_run("--insecure-registry=10.0.0.0/8")
    assert "hunter2" not in dry_run("--registry-mirror=https://me:hunter2@a.test")


def test_the_proxy_comes_from_the_environment_without_its_password(monkeypatch):
    monkeypatch.setenv("https_proxy", "me:hunter%32@x@[::1]:3128/")
    monkeypatch.setenv("NO_PROXY", "a.test, .b.test,,<local>")
    proxy = {"httpsProxy": "http://localhost:3128", "noProxy": ["a.test", ".b.test"]}
    assert dry_run() == {"proxy": proxy | {"secretRef": {"name": "dev-proxy-login"}}}
    wishes = PullOptions().wishes(Target())
    assert wishes.login == ("me", "hunter2@x")
    assert "hunter" not in repr(wishes)
    assert dry_run("--context=shared") == dry_run("--no-env-proxy") == {}
    assert "proxy" in dry_run("--context=shared", "--env-proxy")


@pytest.mark.parametrize(
    "url", ["http://me:1234/hunter2@p.test", "http://me:[hunter2@p.test", "ftp://:hunter2@p"]
)
def test_a_proxy_that_cannot_be_read_is_left_out_and_never_quoted(monkeypatch, url):
    monkeypatch.setenv("HTTPS_PROXY", url)
    result = invoke("start", "--dry-run", "-o", "json")
    assert json.loads(result.out)["spec"] == {}
    assert "HTTPS_PROXY" in result.err
    assert "hunter2" not in result.err


def test_mirrors_are_tried_in_order_and_before_an_insecure_registry():
    mirrors = {"r.test:5000": ["http://localhost:5001", "https://m.test/v2/team/"]}
    files = pulls.files(PullSettings(mirrors=mirrors, insecure=["r.test:5000", "m.test", "localhost:5000"]))
    hosts = tomllib.loads(files["/etc/containerd/certs.d/r.test:5000/hosts.toml"])
    assert hosts["server"] == "http://r.test:5000"
    assert list(hosts["host"].items()) == [
        ("http://10.0.2.2:5001", {"override_path": False, "skip_verify": False}),
        ("https://m.test/v2/team", {"override_path": True, "skip_verify": True}),
        ("https://r.test:5000", {"skip_verify": True}),
    ]
    registry = tomllib.loads(files["/etc/containers/registries.conf.d/boatyard.conf"])["registry"][0]
    assert [mirror["location"] for mirror in registry["mirror"]] == ["10.0.2.2:5001", "m.test/team"]
    assert not [path for path in files if "localhost" in path]


def test_a_registry_with_no_mirror_has_the_host_table_that_containerd_needs():
    files = pulls.files(PullSettings(mirrors={"r.test": []}))
    assert tomllib.loads(files["/etc/containerd/certs.d/r.test/hosts.toml"]) == {"host": {}}


def test_a_password_stays_text_and_the_cluster_goes_round_the_proxy():
    settings = PullSettings(
        proxies={"https": "http://localhost"}, login=("a\\b", '$(id)@"\n'), no_proxy=["*.x"]
    )
    script = pulls.files(settings)["/etc/boatyard/proxy.env"] + 'echo "$HTTPS_PROXY" "$no_proxy"'
    proxy, direct = subprocess.check_output(["bash", "-c", script], text=True).split()
    assert proxy == "http://a%5Cb:%24%28id%29%40%22%0A@10.0.2.2:80"
    assert {"10.243.0.0/24", "10.244.0.0/16", "10.96.0.0/12", ".svc", "*.x"} <= set(direct.split(","))
