"""The management API's port, keys and kubeconfigs. Only the supervisor writes them."""

import json
import socket
import time
from datetime import UTC, datetime
from ipaddress import IPv4Address
from pathlib import Path

from boatyard import paths, pki
from boatyard.kube.kubeconfig import kubeconfig_for
from boatyard.pki import KeyPair
from boatyard.standalone import layout
from boatyard_drivers.files import write_atomically

ADDRESS = "127.0.0.1"
SERVICE_RANGE = "10.96.0.0/16"


def port() -> int:
    """0 if none has been chosen, or its file is damaged."""
    text = layout.read(layout.state() / "port")[:6]
    return int(text) if text.isdecimal() and 1024 <= int(text) <= 65535 else 0


def choose_port() -> None:
    """Keeps the last port while it is free. Call it only when the API server is not running."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # A dying server lets go of its lock a moment before its socket.
        for _ in range(10):
            try:
                probe.bind((ADDRESS, port()))
                break
            except OSError:
                time.sleep(0.05)
        else:
            probe.bind((ADDRESS, 0))
        _update(layout.state() / "port", str(probe.getsockname()[1]))


def pair_file(name: str) -> Path:
    """Certificate and key share a file, so that they change together."""
    return layout.keys() / f"{name}.pem"


def authority_file() -> Path:
    return layout.keys() / "ca.crt"


def load(name: str) -> KeyPair:
    certificate, end, key = layout.read(pair_file(name)).partition("-----END CERTIFICATE-----\n")
    return KeyPair(certificate + end, key)


def is_sound() -> bool:
    """False if anything is missing, damaged or near its end. `renew`, `choose_port` and `publish` mend it."""
    return (
        all(_is_good(name) for name in ("authority", "server", "admin"))
        and pki.is_key(layout.read(pair_file("service-accounts")))
        and layout.read(authority_file()) == load("authority").certificate
        and layout.read(layout.own_kubeconfig()) == _kubeconfig()
    )


def renew() -> None:
    if not _is_good("authority"):
        _store("authority", KeyPair.authority("boatyard"))
    authority = load("authority")
    if not pki.is_key(layout.read(pair_file("service-accounts"))):
        write_atomically(pair_file("service-accounts"), pki.signing_key())
    _update(authority_file(), authority.certificate)
    _store("server", authority.issue("boatyard", serves=["localhost", IPv4Address(ADDRESS)], client=False))
    _store("admin", authority.issue("boatyard-admin", groups=["system:masters"]))


def publish() -> bool:
    """Writes the kubeconfigs, and tells whether the programs' copy has changed."""
    text = _kubeconfig()
    _update(paths.kubeconfig(), text)
    return _update(layout.own_kubeconfig(), text)


def _kubeconfig() -> str:
    admin, server = load("admin"), f"https://{ADDRESS}:{port()}"
    config = kubeconfig_for("boatyard", server, load("authority").certificate, admin.certificate, admin.key)
    return json.dumps(config, indent=2) + "\n"


def _is_good(name: str) -> bool:
    pair = load(name)
    return pair.is_from(load("authority")) and pair.expires - datetime.now(UTC) > pki.RENEW_BEFORE


def _store(name: str, pair: KeyPair) -> None:
    write_atomically(pair_file(name), pair.certificate + pair.key)


def _update(path: Path, text: str) -> bool:
    changed = layout.read(path) != text
    if changed:
        write_atomically(path, text)
    return changed
