import pytest
import yaml

from boatyard.errors import BoatyardError
from boatyard.kube import plain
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
    assert plain.read(file, "one")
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
    assert plain.read(written(**additions), None) is None


async def test_a_missing_context_is_named(written):
    with pytest.raises(BoatyardError, match="other"):
        await load_access(written(), "other")
