"""Which machine a Host means."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, Self, TypeGuard

from boatyard_drivers import rules
from boatyard_drivers.protocol import HostUnfit
from boatyard_drivers.remote.login import Login


@dataclass(frozen=True)
class Options:
    login: Login
    keep_image: bool

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        rules.check_options("ssh", options, "host", "port", "user", "keepImage")
        host, port = options.get("host"), options.get("port", 22)
        user, keep_image = options.get("user", "root"), options.get("keepImage", False)
        # A bad value is not quoted, since it may hold a password.
        if not _is_word(host) or not _is_host(host):
            raise _bad("host", "the machine's name or IP address, with no user or port")
        if type(port) is not int or not 0 < port < 1 << 16:
            raise _bad("port", "a number from 1 to 65535")
        if not _is_word(user):
            raise _bad("user", "an account's name")
        if not isinstance(keep_image, bool):
            raise _bad("keepImage", "true or false")
        return cls(Login(user, host, port), keep_image)


def _is_word(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.isprintable() and value.split() == [value]


def _is_host(text: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(text))
    return re.fullmatch(r"([A-Za-z0-9_-]{1,63}(\.|$))+", text) is not None


def _bad(option: str, wanted: str) -> HostUnfit:
    return HostUnfit(f'Set the ssh driver\'s option "{option}" to {wanted}.')
