"""What the controller and the gateway say to each other: a line of JSON each way, per connection."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter

from boatyard.errors import BoatyardError
from boatyard_drivers.protocol import DriverSettings
from boatyard_drivers.sockets import LOOPBACK

SOCKET = "gateway.sock"
"""In the home, like the next two."""
LOCK = "gateway.lock"
LOG = "gateway.log"
LINE_LIMIT = 16 << 20
FORMAT = 1
"""Of a route with its forwards, on disk and on the socket."""
MALFORMED = (ValueError, KeyError, TypeError, RecursionError)


class State(StrEnum):
    OPEN = "open"
    HELD = "held"
    """Asleep but wakeable, or waking: clients wait until the route opens."""
    CLOSED = "closed"
    """Clients are turned away at once."""


@dataclass(frozen=True)
class SshKeys:
    client: str = field(repr=False)
    """Private. It logs in as root."""
    host: str
    """Public."""


@dataclass(frozen=True, kw_only=True)
class Forward:
    """A port of the gateway that leads to an address inside the cluster."""

    name: str
    address: str
    port: int
    """0 lets the gateway choose."""
    exact: bool = False
    """If the port cannot be had, no other will do."""
    target: str | None
    """An IP address, as the control plane sees it. Without one, the port is only kept."""
    target_port: int


@dataclass(frozen=True)
class Bound:
    """What became of a Forward: a port, or why it has none."""

    port: int | None
    problem: str | None = None


@dataclass(frozen=True)
class Route:
    identity: str
    port: int
    """0 lets the gateway choose."""
    driver: str
    settings: DriverSettings
    machine_id: str
    state: State
    address: str = LOOPBACK
    """To listen on."""
    forwards: tuple[Forward, ...] = ()
    keys: SshKeys | None = None
    """Given only with forwards, which pass through the guest's SSH server."""
    format: int = FORMAT


@dataclass(frozen=True)
class Usage:
    last_used: datetime | None
    """The latest open or close of a connection that counts."""
    open_connections: int
    counting_since: datetime
    """Nothing is known of the time before, which is when this gateway learnt of the route."""


ROUTE = TypeAdapter(Route)
USAGE = TypeAdapter(Usage)
BOUND = TypeAdapter(dict[str, Bound])


def read_route(data: Any) -> Route:
    """Refuses a newer format, whatever its fields are. Raises one of MALFORMED."""
    if data["format"] > FORMAT:
        raise BoatyardError(
            "This route is from a newer Boatyard. After an upgrade, run `boatyard down`, then `boatyard up`."
        )
    return ROUTE.validate_python(data)
