"""What every driver offers. tests/contract holds each of them to it."""

import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

SSH_PORT = 22
API_PORT = 6443
MESH_PORT = 51820
"""UDP. The machines of a cluster reach each other here, through `Machine.mesh_endpoint`."""


class DriverError(Exception):
    """An operation failed, and may work if tried again. The message is for a person."""


class HostUnfit(DriverError):
    """Nothing will work until a person changes the host or its options."""


class NoSuchMachine(DriverError):
    pass


class Power(StrEnum):
    RUNNING = "Running"
    PAUSED = "Paused"
    STOPPED = "Stopped"


class Stage(StrEnum):
    LAUNCHING = "launching"
    IN_SERVICE = "in-service"
    RELEASED = "released"


@dataclass(frozen=True)
class Size:
    cpus: int
    memory: int
    """Bytes, like `disk`."""
    disk: int


@dataclass(frozen=True, kw_only=True)
class MachineRequest:
    id: str
    installation: str
    cluster: str
    """The identity of the cluster that it is for."""
    size: Size
    image: str
    """The node image's digest."""
    seed: Mapping[str, str]
    """Secret. Files, by absolute path, that the guest has before it accepts SSH."""


@dataclass(frozen=True, kw_only=True)
class Machine:
    id: str
    installation: str
    cluster: str
    stage: Stage
    created: datetime
    size: Size
    image: str
    power: Power
    complete: bool = True
    """False for what an interrupted `create` or `destroy` left."""
    saved: bool = False
    """Stopped, with its memory kept."""
    boot: str = ""
    """Changes whenever the guest boots."""
    run: str = ""
    """Changes whenever the guest starts running: by a boot, a restore or an unpause."""
    memory_lost: str = ""
    """Why saved memory was discarded for this boot, if it was."""
    clock_moved: int | None = field(default=None, compare=False)
    """Only from a `set_power` that resumed the guest and has set its clock: by how many seconds."""
    mesh_endpoint: str = ""
    """`address:port` at which other guests reach MESH_PORT. It may change with `run`."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    pause: bool = True
    save: bool = True
    resize: bool = True
    simulated: bool = False
    """Its machines are pretend, and need no node image."""
    local: bool = False
    """Its host is the computer that this process runs on."""


@dataclass(frozen=True, kw_only=True)
class HostReport:
    accelerator: str
    """`kvm`, `emulation` or `simulation`."""
    cpus: int
    memory: int
    """Bytes, like the next two."""
    free_memory: int
    free_disk: int
    isolates: bool = False
    """Root in a guest cannot reach the host's loopback, but for `allowed_ports`, or another guest's ports."""
    most_machines: int | None = None
    """How many it can hold, awake or asleep, if that is limited. Such a Host is given no spares."""


@dataclass(frozen=True, kw_only=True)
class DriverSettings:
    """A driver's class is called with these. It raises HostUnfit for options that it cannot use."""

    directory: Path
    """For this Host's state alone. It may not exist yet."""
    images: Path
    """Holds `DIGEST/disk.qcow2`, `kernel`, `initrd` and `cmdline`. A cache: it can vanish at any time."""
    options: Mapping[str, Any]
    address: str | None = None
    """The IPv4 address at which other hosts reach this one. Mesh endpoints are on it, if it is given."""
    allowed_ports: tuple[int, ...] = ()
    """TCP ports of the host's loopback that guests may reach."""
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The contents of the Host's Secret."""


class Driver(Protocol):
    """Any call may be cancelled, or its process killed, and then be made again.

    Several processes may hold a driver for one Host, but only one changes a given machine.
    Calls that name a machine raise NoSuchMachine if it is gone, except `get` and `destroy`.
    """

    @property
    def capabilities(self) -> Capabilities:
        """`simulated` and `local` are known from the start, and the rest once any call has succeeded."""

    async def probe(self) -> HostReport:
        """Raises HostUnfit if machines cannot run here."""

    async def fence(self) -> None:
        """Applies `allowed_ports` to the guests that already run. Only asked of a driver that isolates."""

    async def create(self, request: MachineRequest) -> Machine:
        """Makes and boots the machine, or finishes doing so. Its marks exist before anything else of it."""

    async def get(self, machine_id: str) -> Machine | None: ...

    async def list(self) -> Sequence[Machine]:
        """Every machine, other installations' and incomplete ones too. Never a part: it raises instead."""

    async def set_power(self, machine_id: str, power: Power) -> Machine:
        """Stopped saves memory if the driver can. A machine that is Stopped stays so when asked to pause."""

    async def shut_down(self, machine_id: str) -> Machine:
        """Stops the guest cleanly, or by force if it does not answer. Its next start is a boot."""

    async def resize(self, machine_id: str, size: Size) -> Machine:
        """Shuts the machine down and changes its size. A disk never shrinks."""

    async def mark(self, machine_id: str, stage: Stage) -> None: ...

    async def destroy(self, machine_id: str) -> None:
        """Returns once nothing of the machine is left."""

    async def console(self, machine_id: str) -> str:
        """The end of what the guest has printed."""

    def changes(self) -> AsyncIterator[str]:
        """The ids of machines that appeared, or stopped running, whoever caused it.

        It raises DriverError when it may have missed some, as after losing the host. Ask again.
        """

    async def connect(self, machine_id: str, port: int) -> socket.socket:
        """A non-blocking stream to SSH_PORT or API_PORT of a running guest.

        While nothing listens in the guest, it may seem to connect, and then close or stay silent.
        """

    async def close(self) -> None:
        """Lets go of the host. Machines keep running."""
