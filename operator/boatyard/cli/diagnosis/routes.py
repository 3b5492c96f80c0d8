"""Finds networks of the host's, often a VPN's, whose addresses mean something else inside a cluster."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network

from boatyard.bootstrap import network
from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.kube.kinds import Object

RANGES = {
    "Services": network.SERVICES,
    "pods": network.PODS,
    "nodes": network.NODES,
    "the link to the host": IPv4Network((network.HOST, 24), strict=False),
}
WIDEST_PREFIX = 8
"""A wider route is a VPN's way of taking all traffic, and names no network."""


def check() -> list[Finding]:
    """Every table is read, since WireGuard and Tailscale keep their routes out of the main one."""
    program = shutil.which("ip", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")
    if program is None:
        cure = "Install it: sudo apt-get install iproute2"
        return [Finding("routes", Level.WARNING, "Without ip, the routes cannot be checked.", cure)]
    listed = subprocess.run([program, "-json", "-4", "route", "show", "table", "all"], capture_output=True)
    if listed.returncode:
        cure = "Check that `ip -json route` works."
        return [Finding("routes", Level.WARNING, "The routes cannot be listed.", cure)]
    found = list(clashes(json.loads(listed.stdout or "[]")))
    return found or [Finding("routes", Level.OK, "No route of this host clashes with a cluster's addresses.")]


def clashes(routes: Iterable[Object]) -> Iterator[Finding]:
    for route in routes:
        if route["dst"] == "default" or route.get("type", "unicast") != "unicast":
            continue
        theirs = IPv4Network(route["dst"], strict=False)
        taken = [f"{ours} ({use})" for use, ours in RANGES.items() if theirs.overlaps(ours)]
        if taken and theirs.prefixlen >= WIDEST_PREFIX:
            yield Finding(
                "routes",
                Level.WARNING,
                f"The route to {theirs} on {route.get('dev', 'this host')} overlaps {', '.join(taken)}.",
                "Clusters work, but pods cannot reach that network's hosts in the overlap. "
                "Reach those through a proxy outside it, with spec.proxy.",
            )
