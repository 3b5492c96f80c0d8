"""Reads the values of options, in minikube's spellings as well as Kubernetes'."""

import math
import os
import posixpath
import re
from collections.abc import Iterable
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any

from boatyard import paths
from boatyard.api import quantity
from boatyard.api.durations import parse_duration
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError

COMPONENTS = {
    "apiserver": "apiServer",
    "controller-manager": "controllerManager",
    "scheduler": "scheduler",
    "etcd": "etcd",
    "kubelet": "kubelet",
    "kube-proxy": "kubeProxy",
}
"""From minikube's names to those of spec.extraArgs."""

_MINIKUBES_ADDONS = {
    "default-storageclass": "storage",
    "storage-provisioner": "storage",
    "metallb": "load-balancer",
}
_SMALLEST_BARE_SIZE = 512
_UNITS = {"k": quantity.KI, "m": quantity.MI, "g": quantity.GI, "t": 1024 * quantity.GI}


def check_name(name: str, kind: str) -> None:
    if not re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise BoatyardError(
            f'"{name}" cannot name a {kind}. Use at most 63 lower-case letters, digits and hyphens, '
            "with no hyphen at either end."
        )


def size(text: str, option: str) -> str:
    """Units are binary however they are spelt, as in minikube."""
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(?:([kmgt])i?b?)?", text.strip().lower())
    if not match:
        raise BoatyardError(f'{option} cannot be "{text}". Write a size such as 4g, 4Gi or 4096mb.')
    number, unit = Fraction(match[1]), match[2]
    if unit is None and number < _SMALLEST_BARE_SIZE:
        raise BoatyardError(
            f"{option} {match[1]} means {match[1]} mebibytes, which is too little. Did you mean {match[1]}g?"
        )
    return quantity.binary(math.ceil(number * _UNITS[unit or "m"] / quantity.MI) * quantity.MI)


def duration(text: str, option: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise BoatyardError(f'{option} cannot be "{text}": {error}.') from None


def version(text: str) -> str:
    if not re.fullmatch(r"v?1(\.[0-9]{1,3}){1,2}", text):
        raise BoatyardError(f'"{text}" is not a Kubernetes version. Write 1.34, v1.34 or 1.34.3.')
    return text


def extra_args(settings: Iterable[str]) -> dict[str, dict[str, str | None]]:
    """None takes a flag away. A value is never split: it may hold commas."""
    found: dict[str, dict[str, str | None]] = {}
    for setting in settings:
        match = re.fullmatch(r"([^.=]+)\.-*([a-z0-9][-a-z0-9_.]*)(?:=(.*)|-)", setting, re.DOTALL)
        if not match:
            raise BoatyardError(
                f'--extra-config cannot be "{setting.partition("=")[0]}". '
                "Write COMPONENT.FLAG=VALUE, as in apiserver.v=4, or apiserver.v- to remove it."
            )
        if match[1] not in COMPONENTS:
            raise BoatyardError(f'There is no component "{match[1]}". Choose from: {", ".join(COMPONENTS)}.')
        found.setdefault(COMPONENTS[match[1]], {})[match[2]] = match[3]
    return found


def feature_gates(lists: Iterable[str]) -> dict[str, bool | None]:
    """None takes a gate away."""
    found: dict[str, bool | None] = {}
    for gate in _items(lists):
        match = re.fullmatch("([A-Z][A-Za-z0-9]*)(?:=((?i:true|false))|-)", gate)
        if not match:
            raise BoatyardError(
                f'--feature-gates cannot hold "{gate}". Write ImageVolume=true, or ImageVolume- to remove it.'
            )
        found[match[1]] = match[2].lower() == "true" if match[2] else None
    return found


def addons(lists: Iterable[str]) -> list[str]:
    from boatyard.api.apps import ADDONS

    names = [_MINIKUBES_ADDONS.get(name, name) for name in _items(lists) or [""]]
    if unknown := [name for name in names if name not in ADDONS]:
        raise BoatyardError(f'There is no add-on "{unknown[0]}". There are: {", ".join(ADDONS)}.')
    return list(dict.fromkeys(names))


def ports(lists: Iterable[str]) -> list[dict[str, int]]:
    """Entries of spec.ports."""
    found: dict[int, dict[str, int]] = {}
    for text in _items(lists):
        match = re.fullmatch("(?:(?P<hostPort>[0-9]{1,5}):)?(?P<port>[0-9]{1,5})(?:/tcp)?", text)
        entry = {field: int(value) for field, value in match.groupdict().items() if value} if match else {}
        if not entry or not all(0 < number < 65536 for number in entry.values()):
            raise BoatyardError(
                f'--ports cannot hold "{text}". Write HOST_PORT:NODE_PORT or NODE_PORT, as in 8080:30080, '
                "with no range, UDP or address. They are published at the gateway's, by default 127.0.0.1."
            )
        if found.setdefault(entry["port"], entry) != entry:
            raise BoatyardError(f"--ports gives the node's port {entry['port']} twice. Give it once.")
    return list(found.values())


def mount(pair: str, *, local: bool) -> dict[str, Any]:
    """An entry of spec.mounts. With another management API, the Host need not be `local`."""
    host, _, guest = pair.rpartition(":")
    if not host or not guest.startswith("/"):
        cure = "Use `boatyard mount --read-only`." if guest == "ro" else "Write HOST:GUEST, as in ~/src:/src."
        raise BoatyardError(f'"{pair}" does not end in the full path of a directory on the nodes. {cure}')
    directory = paths.expanded(host).absolute()
    if local:
        if not directory.is_dir():
            raise BoatyardError(f'There is no directory "{directory}". To copy a file, use `boatyard cp`.')
        directory = directory.resolve()
    if Path.home().resolve().is_relative_to(directory):
        note("Warning: this gives the cluster all of your home, with your SSH keys and kubeconfig.")
    return {"hostPath": os.path.normpath(directory), "guestPath": posixpath.normpath(guest)}


def _items(lists: Iterable[str]) -> list[str]:
    """Each may be several, with commas between them."""
    return [item for each in lists for item in map(str.strip, each.split(",")) if item]
