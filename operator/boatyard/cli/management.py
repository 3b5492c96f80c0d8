"""A connection to the management API, and the Clusters in one of its namespaces."""

import asyncio
import base64
import os
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from boatyard import paths
from boatyard.api import names
from boatyard.cli import refusals
from boatyard.cli.options import Location, Target, default_cluster
from boatyard.errors import BoatyardError
from boatyard.kube.allowance import MANAGEMENT
from boatyard.kube.client import ApiError, Client
from boatyard.kube.connection import load_access, open_session
from boatyard.kube.kinds import CLUSTER, SECRET, Object
from boatyard.standalone import control, layout

MANAGER = "boatyard-cli"
NAMES_SHOWN = 10

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Management:
    client: Client
    namespace: str
    location: Location

    async def cluster(self, name: str) -> Object:
        if found := await self.client.get(CLUSTER, name, self.namespace):
            return found
        raise await self.absence(name)

    async def absence(self, name: str, *, to_make: bool = True) -> BoatyardError:
        others = [each["metadata"]["name"] for each in await self.client.list(CLUSTER, self.namespace)]
        cure = (
            f"It has: {', '.join(others[:NAMES_SHOWN])}{', ...' * (len(others) > NAMES_SHOWN)}."
            if others
            else f"{self.hint('start', name)} makes it."
            if to_make
            else "Nor is there any other."
        )
        return BoatyardError(f'There is no cluster "{name}" in the namespace {self.namespace}. {cure}')

    async def credentials(self, name: str) -> dict[str, str]:
        """The cluster's kubeconfig Secret, decoded."""
        secret = await self.client.get(SECRET, names.kubeconfig_secret(name), self.namespace)
        data = secret.get("data", {}) if secret else {}
        if not {names.KUBECONFIG_KEY, names.SSH_KEY, names.SSH_HOST_KEY} <= data.keys():
            await self.cluster(name)
            raise BoatyardError(
                f'Cluster "{name}" has no kubeconfig yet. {self.hint("status", name)} says why.'
            )
        return {key: base64.b64decode(value).decode(errors="replace") for key, value in data.items()}

    def hint(self, command: str, name: str) -> str:
        """A command about this cluster, for a message."""
        options = {
            "-p": None if name == default_cluster() else name,
            "-n": None if self.namespace == "default" else self.namespace,
            "--kubeconfig": self.location.kubeconfig,
            "--context": self.location.context,
        }
        given = "".join(f" {flag} {shlex.quote(value)}" for flag, value in options.items() if value)
        return f"`boatyard {command}{given}`"


@asynccontextmanager
async def connect(location: Location) -> AsyncIterator[Management]:
    kubeconfig = kubeconfig_of(location)
    access = await load_access(kubeconfig, location.context)
    namespace = location.namespace if isinstance(location, Target) else None
    session = open_session(access, kubeconfig, location.context)
    async with Client(access.server, session, manager=MANAGER, memory=MANAGEMENT) as client:
        try:
            yield Management(client, namespace or access.namespace, location)
        except ApiError as error:
            raise BoatyardError(refusals.explain(error)) from error


def run(
    location: Location, work: Callable[[Management, *Arguments], Awaitable[Result]], *arguments: *Arguments
) -> Result:
    """For a command that goes on to block: inside an event loop, that would not heed Ctrl-C."""

    async def connected() -> Result:
        async with connect(location) as api:
            return await work(api, *arguments)

    return asyncio.run(connected())


def kubeconfig_of(location: Location) -> str:
    if location.standalone:
        if not control.is_up():
            raise BoatyardError(
                f"Boatyard is not running in {paths.home()}. "
                "Run `boatyard up`, or name another management API with --kubeconfig."
            )
        return str(layout.own_kubeconfig())
    if location.kubeconfig is None:
        return os.pathsep.join(map(str, users_kubeconfigs()))
    if (file := paths.expanded(location.kubeconfig)).is_file():
        return str(file)
    raise BoatyardError(f'There is no kubeconfig at "{location.kubeconfig}". Check --kubeconfig.')


def users_kubeconfigs() -> list[Path]:
    """What kubectl reads. The first file to define a name wins."""
    listed = filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
    files = [paths.expanded(file).absolute() for file in listed]
    return list(dict.fromkeys(files)) or [Path.home() / ".kube" / "config"]
