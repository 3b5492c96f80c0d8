"""Uses a kubeconfig that holds just an address and keys. The loader for all others takes 0.2 s to import."""

import base64
import ssl
import tempfile
from pathlib import Path
from typing import Any

from boatyard.kube.configfile import Chosen

_CLUSTER = {"server", "certificate-authority-data"}
_ALSO_IN_CLUSTER = {"tls-server-name", "extensions"}
_USER = ("client-certificate-data", "client-key-data")


def read(chosen: Chosen) -> dict[str, Any] | None:
    """The fields of an Access. None if it is of any other form, or faulty: the loader then says why."""
    cluster, user, namespace = chosen
    if cluster.keys() - _ALSO_IN_CLUSTER != _CLUSTER or user.keys() - {"extensions"} != set(_USER):
        return None
    try:
        tls = ssl.create_default_context(cadata=_decoded(cluster["certificate-authority-data"]))
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with tempfile.TemporaryDirectory() as private:
            Path(private, "user").write_text("\n".join(_decoded(user[part]) for part in _USER))
            tls.load_cert_chain(Path(private, "user"))
    except (OSError, ValueError, TypeError):
        return None
    return {
        "server": cluster["server"].rstrip("/"),
        "tls": tls,
        "tls_server_name": cluster.get("tls-server-name"),
        "namespace": namespace,
    }


def _decoded(data: str) -> str:
    text = base64.b64decode(data).decode()
    if not text:  # With no authority, the system's would be trusted.
        raise ValueError
    return text
