"""Reads a kubeconfig that holds just an address and keys. The loader for all others takes 0.2 s to import."""

import base64
import json
import ssl
import tempfile
from pathlib import Path
from typing import Any

_CLUSTER = {"server", "certificate-authority-data"}
_ALSO_IN_CLUSTER = {"tls-server-name", "extensions"}
_USER = ("client-certificate-data", "client-key-data")


def read(file: str | Path, context: str | None) -> dict[str, Any] | None:
    """The fields of an Access. None if it is of any other form, or faulty: the loader then says why."""
    try:
        config = _parsed(Path(file).read_bytes())
        chosen = _entry(config, "context", context or config["current-context"])
        cluster, user = _entry(config, "cluster", chosen["cluster"]), _entry(config, "user", chosen["user"])
        if cluster.keys() - _ALSO_IN_CLUSTER != _CLUSTER or user.keys() - {"extensions"} != set(_USER):
            return None
        tls = ssl.create_default_context(cadata=_decoded(cluster["certificate-authority-data"]))
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with tempfile.TemporaryDirectory() as private:
            Path(private, "user").write_text("\n".join(_decoded(user[part]) for part in _USER))
            tls.load_cert_chain(Path(private, "user"))
        return {
            "server": cluster["server"].rstrip("/"),
            "tls": tls,
            "tls_server_name": cluster.get("tls-server-name"),
            "namespace": chosen.get("namespace") or "default",
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _parsed(text: bytes) -> Any:
    if text.startswith(b"{"):
        return json.loads(text)
    import yaml

    try:
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.YAMLError:
        return None


def _entry(config: Any, part: str, name: str) -> Any:
    [entry] = (each[part] for each in config[f"{part}s"] if each["name"] == name)
    return entry


def _decoded(data: str) -> str:
    text = base64.b64decode(data).decode()
    if not text:  # With no authority, the system's would be trusted.
        raise ValueError
    return text
