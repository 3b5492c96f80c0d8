"""Directories of a host that a Cluster's nodes see, and those that a Host offers."""

import hashlib
from typing import Annotated

from pydantic import Field

from boatyard.api.base import Model, Token, keyed_by, rule, rules

MAX_MOUNTS = 16
REFUSED = "MountRefused"

_NEEDED_WHOLE = (
    "bin|boot|dev|etc|lib|lib64|proc|run|sbin|sys|usr"
    "|opt/(cni|containerd|kubernetes)|root/[.](kube|ssh)|var/(cache|lib|lock|log|run|tmp)"
)
_NEEDED_ITSELF = "opt|root|tmp|var"
_PLAIN = rule(
    r"self.matches(r'^(/[^/\x00-\x1f]+)+$') && !self.matches('/[.][.]?(/|$)')",
    "write a full path below /, such as /srv/app, with no ~, . or .. and no slash at its end",
)
_NOT_NEEDED = rule(
    f"!self.matches('^/(({_NEEDED_WHOLE})(/|$)|({_NEEDED_ITSELF})$)')",
    "the node needs this directory. Mount at a new one, such as /src or /mnt/data",
)

HostPath = Annotated[str, Field(max_length=1024, json_schema_extra=rules(_PLAIN))]
GuestPath = Annotated[str, Field(max_length=255, json_schema_extra=rules(_PLAIN, _NOT_NEEDED))]


class Mount(Model):
    host_path: HostPath
    """A directory of the cluster's Host, under one of its mountRoots."""
    guest_path: GuestPath
    """Where every node has it, and so what a pod names in a hostPath volume."""
    read_only: bool | None = None
    """The host enforces this, so it holds against root on a node."""

    @property
    def name(self) -> str:
        """For units and files, whose names cannot hold any path."""
        return hashlib.sha256(self.guest_path.encode()).hexdigest()[:12]

    @property
    def guest_socket(self) -> str:
        """Where a node finds the host's file server."""
        return f"/run/boatyard-mount-{self.name}"


def cannot_mount(mount: Mount) -> str:
    """Opens what a Stalled condition says of it."""
    return f"Cannot mount {mount.host_path} at {mount.guest_path}."


Mounts = Annotated[
    list[Mount],
    Field(
        max_length=MAX_MOUNTS,
        json_schema_extra=keyed_by("guestPath")
        | rules(
            rule(
                "self.all(one, self.all(other, !one.guestPath.startsWith(other.guestPath + '/')))",
                "one mount's guestPath cannot lie inside another's",
            )
        ),
    ),
]


class MountRoot(Model):
    path: HostPath
    """It, and any directory below it, may be mounted. Give its real path, with no symbolic link in it."""
    namespaces: list[Token] = Field(min_length=1, max_length=1000)
    """Whose Clusters may."""
    read_only: bool | None = None
    """Allows only read-only mounts."""


MountRoots = Annotated[list[MountRoot], Field(max_length=256)]
