import asyncio
import os
from contextlib import ExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from boatyard import paths
from boatyard.nodeimage import store
from boatyard.sources import versions
from boatyard_drivers.protocol import DriverSettings, Power
from boatyard_drivers.registry import open_driver
from tests.contract.libvirtd import Libvirtd, libvirtd
from tests.contract.machines import AWKWARD, answering, closing, request_for
from tests.contract.server import HOME, Server, booted_server

EXAMPLE_PLUGIN = Path(__file__).parents[2] / "examples/plugin"
PRETEND = ("sim", "pretend")
"""Drivers whose machines have no guest."""


@dataclass(frozen=True)
class Host:
    driver: str
    settings: DriverSettings
    image: str
    libvirtd: Libvirtd | None = None
    server: Server | None = None

    def open(self):
        return open_driver(self.driver, self.settings)

    @property
    def pretend(self):
        return self.driver in PRETEND

    def kept(self):
        """The mode of each file and directory that it keeps for its machines, by path."""
        if self.server:
            listing = self.server.sh(f"find {HOME} -printf '%p %m\\n'").splitlines()
            return {path: int(mode, 8) for path, mode in map(str.split, listing)}
        top = next(self.libvirtd.home.rglob("boatyard")) if self.libvirtd else self.settings.directory
        # A file with other names is the node image's, and no secret.
        own = (path for path in (top, *top.rglob("*")) if path.is_dir() or path.stat().st_nlink == 1)
        return {str(path): path.stat().st_mode for path in own}

    @asynccontextmanager
    async def reporting(self, machine_id):
        """A task that ends once another driver's `changes` names the machine."""

        async def reported():
            while await anext(changes) != machine_id:
                pass

        async with closing(self.open()) as other, aclosing(other.changes()) as changes:
            await other.probe()
            task = asyncio.create_task(reported())
            await asyncio.sleep(0)
            yield task

    async def clear(self):
        async with closing(self.open()) as driver:
            for machine in await driver.list():
                await driver.destroy(machine.id)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One for all modules, since sending it the node image is slow."""
    with booted_server(tmp_path_factory.mktemp("server")) as booted:
        booted.take_census()
        yield booted


@pytest.fixture(scope="module")
def host(driver_name, tmp_path_factory, request):
    directory = tmp_path_factory.mktemp("host") / AWKWARD / "local"
    settings = DriverSettings(directory=directory, images=paths.images(), options={})
    image = "" if driver_name in PRETEND else asyncio.run(store.ensure(versions.DEFAULT, print)).digest
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("PATH", str(EXAMPLE_PLUGIN), os.pathsep)
        host = Host(driver_name, settings, image)
        if driver_name.startswith("libvirt"):
            server = stack.enter_context(libvirtd())
            options, credentials = server.host_spec(remote=driver_name == "libvirt-remote")
            host = Host("libvirt", replace(settings, options=options, credentials=credentials), image, server)
        elif driver_name == "ssh":
            server = request.getfixturevalue("server")
            settings = replace(
                settings, options=server.options | {"keepImage": True}, credentials=server.credentials
            )
            host = Host("ssh", settings, image, server=server)
        yield host
        asyncio.run(host.clear())


@pytest.fixture
async def driver(host):
    opened = host.open()
    yield opened
    await opened.close()


@pytest.fixture(scope="module")
def shared_request(host):
    return request_for(host.image)


@pytest.fixture
async def machine(host, driver, shared_request):
    """Up and answering. A module's tests share it, since booting is slow."""
    await driver.create(shared_request)
    running = await driver.set_power(shared_request.id, Power.RUNNING)
    if not host.pretend:
        (await answering(driver, running.id)).close()
    return running


@pytest.fixture
async def new_request(host, driver):
    request = request_for(host.image)
    yield request
    await driver.destroy(request.id)
