"""Puts the filtered socket between a guest and QEMU's user network.

    the guest's NIC -- hub 0 -- guest end ~ host end -- hub 1 -- user network

QEMU starts without the middle part, so a guest has either a filtered network or none.
"""

import hashlib
import re
import secrets
from typing import Any

NIC, USER_NETWORK = "nic", "net"
ENDS = ("guest-end", "host-end")
"""The names under which QEMU is given the socket's descriptors."""
QUERY = "info network"
HUB_WARNING = "warning: hub "
"""QEMU remarks on the missing part as it starts."""

Command = tuple[str, dict[str, Any]]
_PART = re.compile(r"\bfence-[\w-]+")


def arguments(*user_options: str) -> list[str]:
    return [
        *("-netdev", f"hubport,id={NIC},hubid=0"),
        *("-netdev", ",".join(("user", f"id={USER_NETWORK}", "ipv6=off", *user_options))),
        *("-netdev", f"hubport,id=way-out,hubid=1,netdev={USER_NETWORK}"),
    ]


def commands(present: str, program: bytes) -> list[Command]:
    """What QEMU must do once it has ENDS, given its answer to QUERY. Nothing, if it has this filter already.

    The guest's new end comes first, since a NIC with nowhere to send waits until the guest is next paused.
    The host's old end goes before its new one comes, since two would make a loop.
    """
    parts = set(_PART.findall(present))
    version = f"fence-{hashlib.sha256(program).hexdigest()[:16]}"
    if len(parts) == 4 and any(part.startswith(version) and part.endswith("host-port") for part in parts):
        return []
    name = f"{version}-{secrets.token_hex(4)}"
    # A port goes before its socket, for it may hold frames that refer to the socket.
    removals: list[Command] = [("netdev_del", {"id": part}) for part in sorted(parts, reverse=True)]
    return [*_attach(f"{name}-guest", 0), *removals, *_attach(f"{name}-host", 1)]


def _attach(name: str, hub: int) -> list[Command]:
    return [
        ("netdev_add", {"type": "socket", "id": name, "fd": ENDS[hub]}),
        ("netdev_add", {"type": "hubport", "id": f"{name}-port", "hubid": hub, "netdev": name}),
    ]
