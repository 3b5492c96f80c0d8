"""OutOfMemory and DiskFull. They are warnings: a cluster that has one may still be Ready."""

from boatyard.api import conditions
from boatyard.controllers.cluster.run import ClusterRun
from boatyard.policy import shortages
from boatyard_drivers.protocol import Power


def report(run: ClusterRun) -> None:
    """What cannot be seen is left as it was, since a shortage may be why the API is down."""
    if run.power is not Power.RUNNING:
        conditions.drop(run.status, conditions.OUT_OF_MEMORY)
    if run.inside is None:
        return
    seen = run.inside.seen

    def pressed(kind: str) -> set[str]:
        return {name for name, node in seen.nodes.items() if kind in node.pressures}

    _show(run, conditions.DISK_FULL, shortages.of_disk(pressed("DiskPressure")))
    if seen.kills is not None and run.power is Power.RUNNING:
        kills = shortages.recent(seen.kills, run.now)
        _show(run, conditions.OUT_OF_MEMORY, shortages.of_memory(kills, pressed("MemoryPressure")))
        if kills:
            run.review_at(kills[0].at + shortages.RECENT)


def _show(run: ClusterRun, kind: str, shortage: shortages.Shortage | None) -> None:
    if shortage is None:
        conditions.drop(run.status, kind)
    elif run.condition(kind, True, *shortage):
        run.event(*shortage, warning=True)
