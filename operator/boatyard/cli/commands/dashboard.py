"""Shows the fleet in a browser."""

from typing import Annotated

from typer import Option

from boatyard.cli.options import Target


async def dashboard(
    target: Target,
    url: Annotated[bool, Option("--url", help="Print the address, and open no browser.")] = False,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="On 127.0.0.1; 0 is any that is free.")
    ] = 0,
) -> None:
    """Show the fleet in a browser, until interrupted.

    The page acts with your credentials. It shows every namespace if you may list them all, and otherwise the
    context's; -n shows one, and -p opens a cluster's details.
    """
    from boatyard.web import server

    await server.serve(target, port, browse=not url)
