"""What a Host has room for."""

from collections.abc import Iterable
from dataclasses import dataclass

from boatyard.api import annotations, names, quantity
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.machine import Amount
from boatyard.policy import machine_quota
from boatyard.policy.machine_quota import Booking
from boatyard_drivers.protocol import HostReport, Power

DISK_RESERVE = quantity.GI
NOTHING = Amount()


@dataclass(frozen=True)
class Load:
    awake: Amount = NOTHING
    expected: Amount = NOTHING
    """With the sleepers that will wake by themselves, so that everyone fits when their windows open."""
    machines: int = 0
    """Awake or asleep."""

    def __add__(self, other: "Load") -> "Load":
        return Load(self.awake + other.awake, self.expected + other.expected, self.machines + other.machines)

    def beyond(self, other: "Load") -> "Load":
        machines = max(self.machines - other.machines, 0)
        return Load(self.awake.beyond(other.awake), self.expected.beyond(other.expected), machines)


def loads(bookings: Iterable[Booking], *, returns: bool) -> dict[str, Load]:
    """Of one cluster's machines, by Host."""
    by_host: dict[str, Load] = {}
    for booking, awake in machine_quota.footprints(bookings):
        expected = awake + Amount.of(booking.spec.size).beyond(awake) if returns else awake
        by_host[booking.spec.host] = by_host.get(booking.spec.host, Load()) + Load(awake, expected, 1)
    return by_host


def returns_by_itself(cluster: Cluster) -> bool:
    return cluster.spec.power is Power.RUNNING and annotations.AWAKE in (cluster.status.schedule.seen or {})


def serves(host: Host, cluster: Cluster) -> bool:
    """Spares are the platform's own, and are checked again for whoever takes them."""
    allowed, namespace = host.namespaces, cluster.metadata.namespace
    selected = (cluster.spec.host_selector or {}).items() <= host.metadata.labels.items()
    return selected and (allowed is None or namespace in (*allowed, names.SYSTEM_NAMESPACE))


def limits(host: Host, report: HostReport) -> Amount:
    given = host.spec.capacity
    memory = quantity.whole_mebibytes(given.memory) if given.memory else report.memory
    return Amount(cpus=int((given.cpus or report.cpus) * host.spec.cpu_overbooking), memory=memory)


def shortage(host: Host, report: HostReport, load: Load, extra: Load, *, saves: bool = True) -> str | None:
    """What is lacking, if anything. A Host that is already over refuses only more."""
    places = report.most_machines
    if extra.machines and places is not None and load.machines + extra.machines > places:
        return f"a place for another machine (it holds {places}, awake or asleep)"
    most = limits(host, report)
    for held, more in ((load.awake, extra.awake), (load.expected, extra.expected)):
        if more.memory and held.memory + more.memory > most.memory:
            booked = f"{mebibytes(held.memory)} of {mebibytes(most.memory)}"
            return f"{mebibytes(more.memory)} of memory ({booked} is booked)"
        if more.cpus and held.cpus + more.cpus > most.cpus:
            return f"{more.cpus} CPUs ({held.cpus} of {most.cpus} are booked)"
    needed = DISK_RESERVE + (load.awake.memory + extra.awake.memory if saves else 0)
    if extra.awake.memory and report.free_disk < needed:
        return f"{mebibytes(needed)} of free disk{', to save what runs' if saves else ''}"
    return None


def mebibytes(count: int) -> str:
    return quantity.binary(count // quantity.MI * quantity.MI)
