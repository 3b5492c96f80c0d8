"""Puts the commands together, and reports their failures."""

import gc
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from typer import Typer

from boatyard.cli import menu
from boatyard.cli.menu import Command, Heading
from boatyard.cli.options import Target, command
from boatyard.cli.progress import note
from boatyard.errors import EXPECTED

COMMANDS = (
    Command("start", "commands.clusters:start"),
    Command("stop", "commands.power:stop", api_only=True),
    Command("pause", "commands.power:pause", api_only=True),
    Command("unpause", "commands.power:unpause", api_only=True),
    Command("restart", "commands.power:restart", api_only=True),
    Command("delete", "commands.clusters:delete"),
    Command("status", "commands.clusters:status", api_only=True),
    Command("list", "commands.clusters:list_", api_only=True),
    Command("kubeconfig", "commands.inside:kubeconfig", api_only=True),
    Command("update-context", "commands.inside:update_context", api_only=True),
    Command("kubectl", "commands.inside:kubectl", passes_on=True),
    Command("ssh", "commands.inside:ssh", passes_on=True),
    Command("mount", "commands.files:mount"),
    Command("unmount", "commands.files:unmount"),
    Command("cp", "commands.files:cp"),
    Command("logs", "commands.diagnosis:logs"),
    Command("doctor", "commands.diagnosis:doctor"),
    Command("dashboard", "commands.dashboard:dashboard"),
    Command("up", "commands.service:up"),
    Command("down", "commands.service:down"),
    Command("controller", "commands.service:controller"),
    Command("prefetch", "commands.service:prefetch"),
    Command("version", "commands.service:version"),
    Command("completion", "commands.service:completion"),
    Heading("config", "Get and set your defaults."),
    Command("config get", "commands.config:get"),
    Command("config set", "commands.config:set_"),
    Command("config unset", "commands.config:unset"),
    Command("config view", "commands.config:view"),
    Heading("autostart", "Keep Boatyard up across reboots, with systemd."),
    Command("autostart enable", "commands.autostart:enable"),
    Command("autostart disable", "commands.autostart:disable"),
    Heading("image", "Load, build, list, save and remove a cluster's container images."),
    Command("image load", "commands.images:load"),
    Command("image build", "commands.images:build"),
    Command("image ls", "commands.images:ls"),
    Command("image save", "commands.images:save"),
    Command("image rm", "commands.images:rm"),
    Heading("cache", "Keep images on this computer, for all your clusters."),
    Command("cache add", "commands.cache:add"),
    Command("cache list", "commands.cache:list_"),
    Command("cache delete", "commands.cache:delete"),
    Command("cache reload", "commands.cache:reload"),
    Command("service", "commands.apps:service"),
    Command("ip", "commands.apps:ip"),
    Heading("addons", "List, enable and disable a cluster's add-ons."),
    Command("addons list", "commands.addons:list_"),
    Command("addons enable", "commands.addons:enable"),
    Command("addons disable", "commands.addons:disable"),
    Heading("node", "Add, list and delete a cluster's nodes."),
    Command("node add", "commands.nodes:add", api_only=True),
    Command("node list", "commands.nodes:list_", api_only=True),
    Command("node delete", "commands.nodes:delete", api_only=True),
    Command("machines", "commands.machines:machines"),
    Command("machines prune", "commands.machines:prune"),
    Command("node-image", "node_image:app"),
)


def main() -> None:
    gc.set_threshold(50_000)  # most of a command's time is imports, which leave no garbage
    for ending in signal.Signals:  # by name, as Windows has no SIGHUP
        if ending.name in ("SIGTERM", "SIGHUP") and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, _unwind)
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # or the interpreter would walk every object on its way out


def run(arguments: Sequence[str]) -> None:
    """Always ends in SystemExit."""
    try:
        application()(list(arguments), prog_name="boatyard")
    except EXPECTED as error:
        note(f"Error: {error}")
        sys.exit(1)
    except UnicodeEncodeError as error:  # its own message would help nobody, and the text may be a secret
        note(f"Error: A name or value is not {error.encoding} text. Rename it, or check LANG.")
        sys.exit(1)


def application() -> Typer:
    return menu.group(
        COMMANDS,
        callback=command(_boatyard),
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def _boatyard(target: Target) -> None:
    """Development Kubernetes clusters, in virtual machines that sleep when nobody needs them."""


def _unwind(number: int, _: object) -> NoReturn:
    """So that locks and temporary keys are removed."""
    sys.exit(128 + number)
