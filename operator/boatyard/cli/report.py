"""Describes a Cluster to a person. It reads plain JSON, as building the models would double its time."""

from contextlib import suppress

from boatyard.cli import output
from boatyard.cli.management import Management
from boatyard.kube.client import ApiError
from boatyard.kube.kinds import HOST, Object

_CAVEATS = {
    "simulation": "pretend machines: nothing really runs",
    "emulation": "software emulation, which is slow: this host has no usable KVM",
}
LIST_HEADER = ("name", "phase", "version", "nodes", "next", "driver", "age")


def condition(body: Object, kind: str) -> Object:
    return next((each for each in body["status"].get("conditions", []) if each["type"] == kind), {})


def phase(cluster: Object) -> str:
    return str(cluster["status"].get("phase", "Pending"))


def size(machine: Object) -> str:
    return "{cpus} CPUs, {memory} memory, {disk} disk".format_map(machine)


def where(published: Object) -> str:
    return "port {port} is at {address}:{hostPort}".format_map(published)


def row(cluster: Object) -> list[str | None]:
    metadata, status = cluster["metadata"], cluster["status"]
    events = sorted(_events(status).items(), key=lambda event: event[1])
    return [
        metadata["name"],
        phase(cluster),
        status.get("kubernetesVersion"),
        status.get("nodes"),
        f"{events[0][0]} in {output.until(events[0][1])}" if events else None,
        status.get("driver"),
        output.age(metadata["creationTimestamp"]),
    ]


async def details(api: Management, cluster: Object) -> list[tuple[str, str]]:
    metadata, status = cluster["metadata"], cluster["status"]
    ready, valid = condition(cluster, "Ready"), condition(cluster, "AnnotationsValid")
    current = status.get("observedGeneration") == metadata["generation"]
    caveat = await driver_caveat(api, cluster)
    lines = [
        ("Name", metadata["name"]),
        ("Namespace", metadata["namespace"]),
        ("Phase", phase(cluster)),
        ("Ready", ready.get("status") if current else "False"),
        (
            "Message",
            ready.get("message") if current else "The controller has not yet seen the latest change.",
        ),
        ("Kubernetes", status.get("kubernetesVersion")),
        ("Nodes", status.get("nodes")),
        ("Control plane", size(cluster["spec"]["controlPlane"])),
        ("Endpoint", status.get("endpoint")),
        ("Host", status.get("host")),
        ("Driver", f"{status['driver']} ({caveat})" if caveat else status.get("driver")),
        *(("Next", f"{what} {output.when(at)}") for what, at in _events(status).items()),
        ("Warning", valid.get("message") if valid.get("status") == "False" else None),
        *(
            ("Warning", condition(cluster, kind).get("message"))
            for kind in ("PullsBlocked", "OutOfMemory", "DiskFull")
        ),
    ]
    return [(label, text) for label, text in lines if text]


async def driver_caveat(api: Management, cluster: Object) -> str | None:
    status, host = cluster["status"], None
    if status.get("driver") == "sim":
        return _CAVEATS["simulation"]
    if "host" in status and "driver" in status:
        with suppress(ApiError):  # a team's member may not read Hosts
            host = await api.client.get(HOST, status["host"])
    return _CAVEATS.get(host["status"].get("accelerator")) if host else None


def _events(status: Object) -> dict[str, str]:
    events = {change["power"]: change["at"]} if (change := status.get("nextTransition")) else {}
    return events | ({"Deleted": status["deleteAt"]} if "deleteAt" in status else {})
