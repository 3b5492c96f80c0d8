"""One connection to the daemon. Once it is lost it stays so, and the driver makes another."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import PurePosixPath

import libvirt
import platformdirs

from boatyard_drivers.libvirt.marks import PREFIX
from boatyard_drivers.libvirt.options import Options, checked_directory
from boatyard_drivers.libvirt.tunnel import open_libvirt
from boatyard_drivers.remote.tunnel import Tunnel

_PING_SECONDS, _PINGS_MISSED = 5, 5
_EVENT_LOOP_LOCK = threading.Lock()


class Link:
    def __init__(
        self,
        options: Options,
        credentials: Mapping[str, str],
        changed: Callable[[str], None],
        lost: Callable[[], None],
    ) -> None:
        """The callbacks are called in libvirt's own thread."""

        def report(_: object, domain: libvirt.virDomain, *__: object) -> None:
            if domain.name().startswith(PREFIX):
                changed(domain.name().removeprefix(PREFIX))

        with _EVENT_LOOP_LOCK:
            _start_event_loop()
        with ExitStack() as undo:
            self.tunnel = Tunnel(options.login, credentials) if options.login else None
            if self.tunnel:
                undo.callback(self.tunnel.close)
            self.directory = (options.directory or self._usual_directory(options.scope)) / "boatyard"
            self.scope = options.scope
            daemon = open_libvirt(self.tunnel, options.scope) if self.tunnel else libvirt.open(options.uri)
            self.daemon = daemon
            daemon.setKeepAlive(_PING_SECONDS, _PINGS_MISSED)
            # The connection is not closed, since another thread may be in it: it ends with its last user.
            daemon.registerCloseCallback(lambda *_: lost(), None)
            undo.callback(daemon.unregisterCloseCallback)
            watch = daemon.domainEventRegisterAny(None, libvirt.VIR_DOMAIN_EVENT_ID_LIFECYCLE, report, None)
            undo.callback(daemon.domainEventDeregisterAny, watch)
            self._undo = undo.pop_all()

    @property
    def shared(self) -> bool:
        """Whether QEMU runs as another user than the daemon."""
        return self.scope == "system"

    def is_alive(self) -> bool:
        return bool(self.daemon.isAlive())

    def close(self) -> None:
        with suppress(libvirt.libvirtError):
            self._undo.close()

    def _usual_directory(self, scope: str) -> PurePosixPath:
        if scope == "system":
            return PurePosixPath("/var/lib/libvirt")
        data = self.tunnel.home() / ".local/share" if self.tunnel else platformdirs.user_data_dir()
        return checked_directory(f"{data}/libvirt")


@cache
def _start_event_loop() -> None:
    """libvirt has one for the whole process. It delivers events and sends pings."""

    def run() -> None:
        while True:
            libvirt.virEventRunDefaultImpl()

    libvirt.registerErrorHandler(lambda *_: None, None)  # Otherwise it prints what it also raises.
    libvirt.virEventRegisterDefaultImpl()
    threading.Thread(target=run, name="libvirt-events", daemon=True).start()
