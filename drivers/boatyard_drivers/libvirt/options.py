"""Which daemon a Host means, and where its disks go."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self
from urllib.parse import parse_qs, unquote, urlsplit

from boatyard_drivers import rules
from boatyard_drivers.protocol import HostUnfit
from boatyard_drivers.remote.login import Login

# A bad URI is not quoted, since it may hold a password.
_BAD_URI = (
    'The libvirt driver needs the option "uri", as one of: qemu:///session, qemu:///system, '
    "qemu+unix:///session?socket=PATH, qemu+ssh://USER@HOST[:PORT]/session, or the last two with /system."
)


@dataclass(frozen=True)
class Options:
    uri: str
    scope: str
    """`session` or `system`."""
    login: Login | None
    directory: PurePosixPath | None

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        rules.check_options("libvirt", options, "uri", "directory")
        uri = str(options.get("uri"))
        try:
            scope, login = _split(uri)
        except ValueError:
            raise HostUnfit(_BAD_URI) from None
        directory = checked_directory(options["directory"]) if "directory" in options else None
        return cls(uri, scope, login, directory)


def _split(uri: str) -> tuple[str, Login | None]:
    """libvirt's other parameters are refused: some run a command, and some skip checking the host."""
    parts = urlsplit(uri)
    if uri.isprintable() and parts.path in ("/session", "/system"):
        scope, parameters = parts.path[1:], parse_qs(parts.query, keep_blank_values=True)
        local = parts.scheme in ("qemu", "qemu+unix") and not parts.netloc
        if local and parameters.keys() <= {"socket"} and ";" not in parts.query:
            return scope, None
        plain = parts.password is None and not parameters
        if parts.scheme == "qemu+ssh" and parts.username and parts.hostname and plain:
            return scope, Login(unquote(parts.username), parts.hostname, parts.port or 22)
    raise ValueError


def checked_directory(value: object) -> PurePosixPath:
    """libvirt garbles these characters as it gives QEMU the seed's path."""
    if isinstance(value, str) and re.fullmatch(r"""/[^,<>&'"]*""", value) and value.isprintable():
        return PurePosixPath(value)
    raise HostUnfit(
        f'libvirt cannot keep machines in {value!r}. Set the option "directory" to an absolute path on its '
        "host, with no comma, quote, <, > or &."
    )
