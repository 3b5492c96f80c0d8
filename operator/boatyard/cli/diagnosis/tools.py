"""The programs beside QEMU that Boatyard and its user run."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping

from boatyard.api.versions import numbers
from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.errors import NeedsPerson
from boatyard.nodeimage import store, tools
from boatyard.sources import versions

KUBECTL_SECONDS = 10
_OURS = "`boatyard kubectl --` runs one of the right version."


def packages() -> Iterator[Finding]:
    if not shutil.which("ssh"):
        cure = "Install it: sudo apt-get install openssh-client"
        message = "Without ssh, mounts and the commands ssh, cp, image and logs cannot work."
        yield Finding("packages", Level.WARNING, message, cure)
    try:
        tools.require()
    except NeedsPerson as error:
        yield Finding.of_error("packages", Level.WARNING if store.images() else Level.FAILURE, error)
    else:
        yield Finding("packages", Level.OK, "The programs that build node images are installed.")


def kubectl(clusters: Mapping[str, str]) -> Iterator[Finding]:
    """`clusters` has each one's version. kubectl is supported within one minor version of a server."""
    if not (program := shutil.which("kubectl")):
        yield Finding("kubectl", Level.WARNING, "There is no kubectl on PATH.", _OURS)
    elif not (client := _version(program)):
        yield Finding("kubectl", Level.WARNING, f"{program} does not tell its version.", _OURS)
    elif distant := [
        f"{name} ({version})"
        for name, version in (clusters or {"a new cluster": versions.DEFAULT}).items()
        if abs(numbers(version)[1] - numbers(client)[1]) > 1
    ]:
        message = f"{program} is {client}, more than one minor version from {', '.join(distant)}."
        yield Finding("kubectl", Level.WARNING, message, _OURS)
    else:
        yield Finding("kubectl", Level.OK, f"{program} is {client}.")


def _version(program: str) -> str | None:
    command = [program, "version", "--client", "-o", "json"]
    try:
        printed = subprocess.run(command, capture_output=True, timeout=KUBECTL_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(rb'"gitVersion": *"v(\d+\.\d+\.\d+)', printed)
    return match[1].decode() if match else None
