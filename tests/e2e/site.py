"""A real Host, as a test sets it up and watches it from outside Boatyard."""

from collections.abc import Callable
from dataclasses import dataclass, field

from boatyard.kube import kinds
from tests.rig import eventually, holds


@dataclass(frozen=True, kw_only=True)
class Site:
    spec: dict
    credentials: dict = field(default_factory=dict)
    running: Callable[[], object]
    """Something true while a node runs."""
    leftovers: Callable[[], list]
    """What its machines have on it, running or not."""
    lend: Callable[[int], None] = lambda _port: None
    """Puts a port of the test's loopback on the Host's, where they are not the same."""
    saves: bool = True
    isolates: bool = True

    def register(self, rig, name, **spec):
        """Makes it the Host of that name, in place of any other."""
        rig.delete(kinds.HOST, name)
        eventually(lambda: rig.get(kinds.HOST, name) is None)
        if self.credentials:
            metadata = {"labels": {"boatyard.dev/secret": "credentials"}}
            rig.apply(kinds.SECRET, name, "boatyard-system", metadata=metadata, stringData=self.credentials)
            spec["secretRef"] = {"name": name}
        rig.apply(kinds.HOST, name, spec=self.spec | spec)

        def is_ready():
            host = rig.get(kinds.HOST, name)
            assert holds(host, "Ready"), host["status"]
            return host

        assert holds(eventually(is_ready, 120, every=0.2), "Isolated") == self.isolates
