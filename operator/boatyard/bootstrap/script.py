"""Calls the bash functions of `guest/`."""

import json
from collections.abc import Callable
from functools import cache
from typing import BinaryIO, TypeVar

from boatyard.bootstrap.files import guest_file
from boatyard.bootstrap.ssh import GuestError, Shell
from boatyard.errors import NeedsPerson
from boatyard.kube.kinds import Object

T = TypeVar("T")
REFUSED, TOO_NEW = 3, 90


class Refused(NeedsPerson):
    """A component will not run as it is configured."""

    def __init__(self, cause: str) -> None:
        super().__init__("ComponentFailed", f"{cause}\nCorrect the Cluster's extraArgs or featureGates.")
        self.cause = cause


async def call(shell: Shell, *command: str, stdin: BinaryIO | None = None, script: str = "change.sh") -> str:
    """The command may be a function of node.sh, or of `script`."""
    try:
        return await shell.run(*command, functions=_functions(script), stdin=stdin)
    except GuestError as error:
        if error.status == REFUSED:
            raise Refused(error.output) from error
        if error.status == TOO_NEW:
            raise NeedsPerson(
                "NodeTooNew",
                "The node was set up by a newer Boatyard. Upgrade this one, then restart the cluster.",
            ) from error
        raise


async def ask(shell: Shell, parse: Callable[[str], T], *command: str) -> T:
    """The answer is the last line, as root's .bashrc may print others."""
    line = (await call(shell, *command)).removesuffix("\n").rpartition("\n")[2]
    try:
        return parse(line)
    except (ValueError, RecursionError):
        raise GuestError(command[0], f"its answer cannot be read: {line[:200]!r}") from None


async def describe(shell: Shell) -> Object:
    """The manifest of the release that the node runs."""
    image: Object = await ask(shell, json.loads, "describe")
    return image


@cache
def _functions(script: str) -> str:
    return guest_file("node.sh") + guest_file(script)
