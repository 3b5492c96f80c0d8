"""Node images on the daemon's host: uploaded once, and kept until a newer upload finds them unused."""

import threading
from contextlib import suppress
from pathlib import Path

from boatyard_drivers import guest
from boatyard_drivers.libvirt import marks, volumes
from boatyard_drivers.libvirt.link import Link
from boatyard_drivers.protocol import DriverError

_PARTS = ("kernel", "initrd", volumes.DISK)
_WHOLE = "complete"
"""An empty volume that is made last, since a volume cannot be renamed into place."""


class Images:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self._uploading = threading.Lock()

    def provide(self, link: Link, pool: volumes.Pool, machine: marks.Marks) -> None:
        """Two processes may upload at once: they write the same bytes."""
        with self._uploading:
            held = pool.names(volumes.IMAGES)
            if {volumes.of_image(machine, part) for part in (*_PARTS, _WHOLE)} <= set(held):
                return
            pool.delete(volumes.of_image(machine, _WHOLE))
            _drop_unused(link, pool, held)
            for part in _PARTS:
                with guest.cached(self.cache / machine.image / part).open("rb") as source:
                    pool.upload(volumes.of_image(machine, part), source)
            pool.add(volumes.of_image(machine, _WHOLE))


def _drop_unused(link: Link, pool: volumes.Pool, held: list[str]) -> None:
    """A machine is defined before it looks for its image, so none can be about to use these."""
    with suppress(DriverError):  # A machine whose marks cannot be read may use any of them.
        used = tuple(volumes.of_image(each.marks, "") for each in marks.every(link.daemon))
        pool.delete(*(name for name in held if not name.startswith(used)))
