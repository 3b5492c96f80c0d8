"""What the controller asks the gateway to serve, and what becomes of it."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import TypeAdapter

from boatyard.gateway.protocol import SshKeys
from boatyard_drivers.protocol import DriverSettings


@dataclass(frozen=True, kw_only=True)
class Share:
    """One directory, for one machine."""

    directory: str
    roots: tuple[str, ...]
    """The directory's real path must lie in one of these."""
    writable: bool
    driver: str
    settings: DriverSettings
    machine_id: str
    keys: SshKeys
    guest_socket: str


class Standing(StrEnum):
    STARTING = "starting"
    SERVED = "served"
    REFUSED = "refused"
    """The directory cannot be served as it is."""
    FAILING = "failing"
    """The machine cannot be reached."""


@dataclass(frozen=True)
class Outcome:
    standing: Standing
    why: str = ""


SHARES = TypeAdapter(dict[str, Share])
"""A cluster's, by any name."""
OUTCOMES = TypeAdapter(dict[str, Outcome])
