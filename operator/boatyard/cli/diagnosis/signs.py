"""What in a node's logs points to a cause. A healthy cluster logs many errors, and none of these."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.policy.shortages import HIGHER_LIMIT, MORE_DISK, MORE_MEMORY, RECENT

FULL_PERCENT = 85
"""Where the kubelet begins to evict pods."""
EVIDENCE_LENGTH = 500


class Sign(NamedTuple):
    check: str
    pattern: str
    cause: str
    cure: str


DISK_FULL = Sign("disk", "[Nn]o space left on device", "Its disk is full, or nearly so.", MORE_DISK)
SIGNS = (
    DISK_FULL,
    Sign("memory", "Memory cgroup out of memory: Killed", "A container hit its memory limit.", HIGHER_LIMIT),
    Sign("memory", "Out of memory: Killed", "It ran out of memory.", MORE_MEMORY),
    Sign(
        "flags",
        'unknown flag: |flag provided but not defined|invalid (argument|value) ".*" for ("-|flag -)'
        "|unrecognized feature gate",
        "A component refused a flag.",
        "Correct spec.extraArgs or featureGates. `boatyard start --extra-config NAME.FLAG-` removes a flag.",
    ),
    Sign(
        "proxy",
        "proxyconnect|Proxy Authentication Required",
        "It cannot use its proxy.",
        "Start the proxy, or correct spec.proxy.",
    ),
    Sign(
        "images",
        "PullImage.*certificate signed by unknown authority",
        "It does not trust a registry's certificate.",
        "Add the registry's CA, or your proxy's, to spec.trustedCAs.",
    ),
    Sign(
        "images",
        "PullImage.*(429 Too Many Requests|toomanyrequests)",
        "A registry limits its pulls.",
        "Wait, or use spec.registryMirrors.",
    ),
    Sign(
        "images",
        "PullImage .* failed",
        "It cannot pull an image.",
        "Check the name and the network, or use `boatyard image load` with imagePullPolicy: IfNotPresent.",
    ),
    Sign(
        "etcd",
        "mvcc: database space exceeded",
        "etcd is full.",
        "Delete objects, and raise etcd's quota-backend-bytes in spec.extraArgs.",
    ),
    Sign(
        "disk",
        "I/O error, dev vd|EXT4-fs error",
        "Its disk fails.",
        "Check that the host's disk is not full, then run `boatyard restart`.",
    ),
    Sign("kernel", "Kernel panic", "Its kernel panicked.", "Read `boatyard logs --source console`."),
)


def in_logs(node: str, logs: Mapping[str, list[str]], now: datetime) -> list[Finding]:
    """One finding for each sign, with the first line that shows it, which is nearest to the cause."""
    found: dict[Sign, str] = {}
    if usage := _fullness(logs.get("disk", [])):
        found[DISK_FULL] = usage
    for source, lines in logs.items():
        for line in _recent(lines, now):
            if sign := next((sign for sign in SIGNS if re.search(sign.pattern, line)), None):
                found.setdefault(sign, f"{source}: {line[:EVIDENCE_LENGTH]}")
    return [
        Finding(sign.check, Level.FAILURE, f"Node {node}: {sign.cause}", sign.cure, evidence)
        for sign, evidence in found.items()
    ]


def _fullness(table: list[str]) -> str | None:
    match = re.fullmatch(r" *(\S+) +(\S+) +(\d+)% +(\d+)%", table[-1]) if table else None
    if match and max(int(match[3]), int(match[4])) >= FULL_PERCENT:
        return "{2}% of {0} is used, and {3}% of its inodes; {1} is free.".format(*match.groups())
    return None


def _recent(lines: list[str], now: datetime) -> Iterator[str]:
    """A line with no time of its own goes with the one before it."""
    fresh = True
    for line in lines:
        with suppress(ValueError, TypeError):
            fresh = now - datetime.fromisoformat(line.partition(" ")[0]) < RECENT
        if fresh:
            yield line
