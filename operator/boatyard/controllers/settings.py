"""The controller's own settings: each field is an environment variable, such as BOATYARD_LEAK_GRACE=1m."""

import os
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import timedelta
from ipaddress import IPv4Address
from typing import Self

from boatyard.api.durations import parse_duration
from boatyard.errors import BoatyardError
from boatyard_drivers.sockets import LOOPBACK


@dataclass(frozen=True)
class Timings:
    leak_grace: timedelta = timedelta(seconds=30)
    registration_timeout: timedelta = timedelta(minutes=10)
    join_backoff: timedelta = timedelta(seconds=10)
    broken_after: timedelta = timedelta(minutes=5)
    drain_timeout: timedelta = timedelta(minutes=10)
    drift_check: timedelta = timedelta(seconds=30)
    lease_duration: timedelta = timedelta(seconds=30)
    empty_node_after: timedelta = timedelta(minutes=2)

    @classmethod
    def from_environment(cls) -> Self:
        given = {}
        for field in fields(cls):
            variable = f"BOATYARD_{field.name.upper()}"
            if text := os.environ.get(variable):
                try:
                    given[field.name] = parse_duration(text)
                except ValueError as error:
                    raise BoatyardError(f'{variable} cannot be "{text}": {error}.') from error
        return cls(**given)


def gateway_address() -> str:
    """What the gateway binds, and kubeconfigs name."""
    text = os.environ.get("BOATYARD_GATEWAY_ADDRESS", "").strip() or LOOPBACK
    with suppress(ValueError):
        if not IPv4Address(text).is_unspecified:
            return text
    raise BoatyardError(
        f'BOATYARD_GATEWAY_ADDRESS cannot be "{text}": give the IPv4 address that clients use.'
    )


def replica() -> str | None:
    """This controller's name, if it is one of several that share a home and a gateway that runs apart."""
    return os.environ.get("BOATYARD_REPLICA") or None
