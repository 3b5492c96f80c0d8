"""Boatyard itself."""

import os
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from boatyard import paths
from boatyard.cli import defaults, output, values
from boatyard.cli.options import DriverName, KubernetesVersion, Location, Output
from boatyard.cli.progress import steps


async def up(
    driver: DriverName = None,
    controller: Annotated[bool, Option(help="Run the controller too.")] = True,
    spares: Annotated[
        int | None, Option(metavar="N", help="Finished clusters to keep on disk, for quick starts.")
    ] = None,
) -> None:
    """Start standalone mode in the background.

    That is a management API and the controller. Its admin kubeconfig is $BOATYARD_HOME/kubeconfig.
    """
    from boatyard.standalone import control, layout

    if not layout.state().exists():
        driver = driver or defaults.load("driver").get("driver")
    with steps() as progress:
        await control.up(driver=driver, controller=controller, spares=spares, progress=progress)
    print(f"Boatyard is up. The management API's kubeconfig is {paths.kubeconfig()}")


async def down(
    keep_running: Annotated[bool, Option("--keep-running", help="Leave the machines running.")] = False,
) -> None:
    """Save the running clusters to disk, and stop standalone mode.

    `boatyard up` brings them back.
    """
    from boatyard.standalone import control

    with steps() as progress:
        await control.down(keep_running=keep_running, progress=progress)
    print("Boatyard is down.")


def controller(location: Location) -> None:
    """Run the controller in the foreground.

    Without --kubeconfig or --context it uses standalone mode if that is up, or else its pod's
    service account.
    """
    from boatyard.cli.management import kubeconfig_of
    from boatyard.standalone import control, layout

    control.require_linux("The controller needs Linux. Run it on a host, or as a Deployment.")
    layout.stamp()
    from boatyard.controllers.main import run

    in_pod = location.standalone and "KUBERNETES_SERVICE_HOST" in os.environ and not control.is_up()
    run(None if in_pod else kubeconfig_of(location), location.context)


async def prefetch(
    kubernetes_version: KubernetesVersion = None,
    node_image: Annotated[bool, Option(help="Build the node image too.")] = True,
) -> None:
    """Download and build all that is needed to work offline."""
    from boatyard.bootstrap import registry
    from boatyard.nodeimage import store
    from boatyard.sources import programs, versions

    asked = kubernetes_version or defaults.load("kubernetes-version").get("kubernetes-version")
    version = await versions.resolve(values.version(asked) if asked else None)
    with steps() as progress:
        await programs.kubernetes(versions.DEFAULT, progress)
        await programs.etcd(progress)
        await programs.kubectl(version, progress)
        if node_image:
            image = await store.ensure(version, progress)
            if not image.imported:  # A host that builds no node image cannot build this either.
                await registry.archive(progress)
    print(f"Kubernetes {version}{' and its node image are' if node_image else ' is'} in {paths.cache()}")


def version(form: Output = None) -> None:
    """Print Boatyard's version.

    With -o, also the Kubernetes version that a cluster gets by default.
    """
    from importlib import metadata

    if form:
        from boatyard.sources import versions

        output.data({"boatyard": metadata.version("boatyard"), "defaultKubernetes": versions.DEFAULT}, form)
    else:
        print(metadata.version("boatyard"))


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"
    POWERSHELL = "powershell"


def completion(shell: Annotated[Shell, Argument(metavar="SHELL")]) -> None:
    """Print the script that completes commands, options and cluster names.

    SHELL is bash, zsh, fish or powershell, as in `source <(boatyard completion bash)`.
    `boatyard --install-completion` makes it permanent.
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    print(get_completion_script(prog_name="boatyard", complete_var="_BOATYARD_COMPLETE", shell=shell))
