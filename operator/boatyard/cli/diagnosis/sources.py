"""The logs that there are."""

import re
from collections.abc import Iterable

from boatyard.errors import BoatyardError

CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
CONTAINERS = (*CONTROL_PLANE, "kube-proxy", "coredns")
IN_GUEST = ("kernel", "journal", "containerd", "kubelet", *CONTAINERS)
IN_HOME = ("controller", "gateway")
NAMES = (*IN_HOME, "events", "console", "control-plane", *IN_GUEST)
USUAL = ("controller", "events", "console", "kubelet", "control-plane")

Logs = dict[str, list[str] | Exception]
"""By source: its lines, or why they cannot be had."""

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def chosen(lists: Iterable[str]) -> list[str]:
    names = [name.strip() for each in lists for name in each.split(",")] or list(USUAL)
    if unknown := [name for name in names if name not in NAMES]:
        raise BoatyardError(f'There is no log "{unknown[0]}". Choose from: {", ".join(NAMES)}.')
    spread = (each for name in names for each in (CONTROL_PLANE if name == "control-plane" else [name]))
    return list(dict.fromkeys(spread))


def plain(text: str) -> str:
    """Whatever runs in a guest can write to its logs, and must not drive the user's terminal."""
    return _CONTROL.sub("", text)


def last(count: int, lines: list[str]) -> list[str]:
    return lines[max(0, len(lines) - count) :]
