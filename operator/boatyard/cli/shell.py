"""Runs commands on a cluster's nodes, with the system's ssh and nothing of the user's own setup."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from boatyard.api import names

_HOST_KEY_ALIAS = "boatyard"
_CONFIG = """\
Host control-plane
  HostName {host}
  Port {port}
Host * !control-plane
  ProxyJump control-plane
Host *
  User root
  IdentityFile key
  IdentitiesOnly yes
  IdentityAgent none
  BatchMode yes
  HostKeyAlias {alias}
  UserKnownHostsFile known_hosts
  GlobalKnownHostsFile none
  StrictHostKeyChecking yes
  UpdateHostKeys no
  ConnectTimeout 30
  ServerAliveInterval 15
  LogLevel ERROR
"""


@dataclass(frozen=True, kw_only=True)
class Route:
    """The way into a cluster's machines."""

    endpoint: str
    key: str = field(repr=False)
    host_key: str
    nodes: dict[str, int]
    """The index of each node that is wanted, by name."""


@contextmanager
def ssh(
    route: Route, node: str, command: str, options: Sequence[str] = (), **streams: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Leaving the block waits for it. With no command it is a login shell."""
    address, index = urlsplit(route.endpoint), route.nodes[node]
    destination = names.node_address(index) if index else "control-plane"
    with tempfile.TemporaryDirectory(prefix="boatyard-ssh-") as directory:
        files = {
            "config": _CONFIG.format(host=address.hostname, port=address.port, alias=_HOST_KEY_ALIAS),
            "key": route.key,
            "known_hosts": f"{_HOST_KEY_ALIAS} {route.host_key}\n",
        }
        for name, text in files.items():
            Path(directory, name).touch(0o600)
            Path(directory, name).write_text(text, newline="\n")
        # Relative names, because ssh hands its config's path unquoted to $SHELL when it jumps.
        arguments = ["ssh", "-F", "config", *options, "--", destination, *([command] if command else [])]
        with subprocess.Popen(
            arguments, cwd=directory, env=os.environ | {"SHELL": "/bin/sh"}, **streams
        ) as process:
            try:
                yield process
                process.wait()
            except BaseException:
                process.terminate()
                raise


def interact(route: Route, command: str, *, terminal: bool) -> int:
    """On the route's one node, with the user's streams. Returns the exit code."""
    (node,) = route.nodes
    with ssh(route, node, command, ["-t" if terminal else "-T"]) as process:
        pass
    return process.returncode if process.returncode >= 0 else 128 - process.returncode
