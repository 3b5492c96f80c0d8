"""The ways to a cluster's apps."""

from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option

from boatyard.cli import output
from boatyard.cli.options import NamedTarget, Output, Patience, Target
from boatyard.errors import BoatyardError


async def service(
    name: Annotated[
        str, Argument(metavar="SERVICE", help="NAME or NAMESPACE/NAME; or `list`, to see them all.")
    ],
    target: Target,
    url: Annotated[bool, Option("--url", help="Only print its URLs.")] = False,
    https: Annotated[bool, Option("--https", help="Use https, whatever the port.")] = False,
    timeout: Annotated[str, Option(metavar="DURATION", help="How long to wait for it and its pods.")] = "2m",
    form: Output = None,
) -> None:
    """Open a Service in the browser, or list the Services.

    One that is not published yet is added to spec.ports. Its URLs last, and need no command left running.
    """
    import webbrowser

    from boatyard.cli import management, publishing, services

    patience = Patience(timeout=timeout)
    async with management.connect(target) as api:
        cluster = await services.cluster_of(api, target.name)
        if name == "list":
            rows = await services.rows(api, cluster, https=https)
            output.records(rows, form, empty=f'Cluster "{target.name}" is asleep, and has published nothing.')
            return
        ports = await publishing.reach(api, cluster, name, patience)
    urls = [services.url(port, https=https) for port in ports]
    if form:
        output.data(urls, form)
        return
    print(*urls, sep="\n", flush=True)
    if not url:
        webbrowser.open(urls[0])


async def ip(target: NamedTarget) -> None:
    """Print the address of a cluster's NodePorts and of its ingress add-on."""
    from boatyard.cli import management
    from boatyard.policy import addresses

    async with management.connect(target) as api:
        status = (await api.cluster(target.name))["status"]
        gateway = urlsplit(status.get("endpoint", "")).hostname
        if not gateway:
            hint = api.hint("status", target.name)
            raise BoatyardError(f'Cluster "{target.name}" has no address yet. {hint} says why.')
    print(addresses.of_cluster(gateway, status["identity"]))
