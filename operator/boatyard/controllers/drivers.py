"""One open driver for each Host."""

from dataclasses import dataclass

from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.host import Host
from boatyard.api.stock import Secret
from boatyard.bootstrap.choice import guests_for
from boatyard.bootstrap.protocol import Guests
from boatyard.controllers.engine.store import Store
from boatyard.controllers.pace import Pace
from boatyard.errors import NeedsPerson
from boatyard.tasks import spawn
from boatyard_drivers.protocol import Capabilities, Driver, DriverSettings, HostReport
from boatyard_drivers.registry import open_driver

HOST_LOST = "HostLost"


class HostGone(NeedsPerson):
    """Its machines are out of reach for good."""


@dataclass(frozen=True, eq=False)
class Opened:
    driver: Driver
    guests: Guests
    settings: DriverSettings
    pace: Pace


def is_credentials(secret: Secret) -> bool:
    return secret.metadata.labels.get(names.SECRET_LABEL) == "credentials"


class Drivers:
    def __init__(self, hosts: Store[Host], credentials: Store[Secret]) -> None:
        self._hosts, self._credentials = hosts, credentials
        self._opened: dict[str, Opened] = {}
        self.reports: dict[str, HostReport] = {}
        """By Host: what its latest probe found."""
        self.capabilities: dict[str, Capabilities] = {}
        """Likewise. A driver that has just been opened may not know its own yet."""
        hosts.listen(self._close_outdated)
        credentials.listen(lambda secret, *_: self._close_outdated() if is_credentials(secret) else None)

    def host(self, name: str) -> Host:
        host = self._hosts.get(Key(None, name))
        if host is None:
            raise HostGone("HostGone", f'The Host "{name}" no longer exists. Apply it again, as it was.')
        return host

    def __getitem__(self, name: str) -> Opened:
        if name not in self._opened:
            host = self.host(name)
            settings = self._settings(host)
            driver = open_driver(host.spec.driver, settings)
            self._opened[name] = Opened(driver, guests_for(driver), settings, Pace())
        return self._opened[name]

    @staticmethod
    def lost(host: Host) -> HostGone:
        return HostGone(
            HOST_LOST,
            f'The Host "{host.metadata.name}" is annotated as lost, and its disks with it. Delete the '
            "Clusters whose control plane was there, or remove the annotation if it is back.",
        )

    def _settings(self, host: Host) -> DriverSettings:
        if host.lost:
            raise self.lost(host)
        if host.spec.secret_ref is None:
            return host.driver_settings({})
        secret = self._credentials.get(Key(names.SYSTEM_NAMESPACE, host.spec.secret_ref.name))
        if secret is None or not is_credentials(secret):
            raise NeedsPerson(
                "NoCredentials",
                f'The Host "{host.metadata.name}" needs a Secret "{host.spec.secret_ref.name}" in '
                f"{names.SYSTEM_NAMESPACE}, labelled {names.SECRET_LABEL}=credentials.",
            )
        return host.driver_settings(secret.files)

    def _close_outdated(self, *_: object) -> None:
        for name, opened in list(self._opened.items()):
            try:
                current = self._settings(self.host(name)) == opened.settings
            except NeedsPerson:
                current = False
            if not current:
                del self._opened[name]
                spawn(opened.driver.close())
