"""A Host whose machine is a plain Debian server, reached by the ssh driver."""

from contextlib import contextmanager

from tests.contract.server import booted_server
from tests.e2e.site import Site


@contextmanager
def ssh_site(rig):
    with booted_server(rig.directory / "server") as machine:
        machine.take_census()
        yield Site(
            spec={"driver": "ssh", "options": machine.options},
            credentials=machine.credentials,
            running=machine.runs_a_node,
            leftovers=machine.changes,
            lend=machine.lend,
            saves=False,
            isolates=False,
        )
