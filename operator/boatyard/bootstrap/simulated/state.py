"""A pretend cluster's contents: a file on its control plane's pretend disk, which tests may edit too."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from boatyard.bootstrap.protocol import PullSettings
from boatyard.kube.kinds import Object
from boatyard.policy.shortages import Kill
from boatyard_drivers.files import make_private, write_atomically
from boatyard_drivers.sim.driver import SimDriver


class Node(BaseModel):
    provider_id: str
    version: str
    labels: dict[str, str] = {}
    taints: list[Object] = []
    ready: bool = True
    pressures: frozenset[str] = frozenset()
    cordoned: bool = False
    holds_data: bool = False
    pods: list[Object] = []
    guards_pods: bool = False
    """A disruption budget refuses to let them go."""


class Contents(BaseModel):
    nodes: dict[str, Node] = {}
    unschedulable: list[Object] = []
    kills: list[Kill] = []
    pulls: dict[str, PullSettings] = {}
    images: list[str] = []
    refuses: set[str] = set()
    """Of `join`, `copy`, `configure` and `upgrade`."""


def notices(driver: SimDriver) -> Path:
    """A file appears here for a moment, named after the control plane, when a cluster is edited."""
    directory = driver.directory / "edited"
    make_private(directory)
    return directory


def read(driver: SimDriver, control_plane: str) -> Contents:
    file = driver.disk(control_plane) / "cluster.json"
    return Contents.model_validate_json(file.read_bytes()) if file.exists() else Contents()


@contextmanager
def edit(driver: SimDriver, control_plane: str) -> Iterator[Contents]:
    disk = driver.disk(control_plane)
    lock = os.open(disk, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        contents = read(driver, control_plane)
        yield contents
        write_atomically(disk / "cluster.json", contents.model_dump_json(), durable=False)
    finally:
        os.close(lock)
    notice = notices(driver) / control_plane
    notice.touch()
    notice.unlink(missing_ok=True)
