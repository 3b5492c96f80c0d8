"""The likely causes of a cluster's trouble: on this host, in its status, and in its nodes' logs."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from boatyard.api import conditions
from boatyard.cli import report
from boatyard.cli.diagnosis import checkup, signs, sources
from boatyard.cli.diagnosis.findings import Finding, Level
from boatyard.cli.diagnosis.reader import Reader
from boatyard.errors import EXPECTED
from boatyard.kube.client import ApiError
from boatyard.kube.kinds import HOST, Object

LINES_SEARCHED = 1000
SEARCHED = ("disk", "kernel", "journal", *sources.CONTAINERS)
_TROUBLE = {
    (conditions.STALLED, "True"): Level.FAILURE,
    (conditions.OUT_OF_MEMORY, "True"): Level.FAILURE,
    (conditions.DISK_FULL, "True"): Level.FAILURE,
    (conditions.PULLS_BLOCKED, "True"): Level.FAILURE,
    (conditions.RECONCILING, "True"): Level.WARNING,
    (conditions.SUSPENDED, "True"): Level.WARNING,
    (conditions.ANNOTATIONS_VALID, "False"): Level.WARNING,
}


async def find(reader: Reader, node: str | None) -> list[Finding]:
    """On every node, unless one is named."""
    found = (
        [each for each in checkup.essentials() if each.level is Level.FAILURE]
        if reader.target.standalone
        else []
    )
    try:
        cluster = await reader.api.cluster(reader.target.name)
        found += _in_status(cluster)
        found += await _of_host(reader, cluster)
        if cluster["status"].get("power") == "Running" and cluster["status"].get("driver") != "sim":
            nodes = [node] if node else await reader.nodes()
            for each in await asyncio.gather(*(_on_node(reader, name) for name in nodes)):
                found += each
    except EXPECTED as error:
        found.append(Finding.of_error("cluster", Level.FAILURE, error))
    return found


def _in_status(body: Object) -> Iterator[Finding]:
    for condition in body["status"].get("conditions", ()):
        if level := _TROUBLE.get((condition["type"], condition["status"])):
            title = condition["type" if condition["status"] == "True" else "reason"]
            yield Finding(
                body["kind"].lower(), level, sources.plain(f"{title}: {condition.get('message', '')}")
            )
    for addon in body["status"].get("addons", ()):
        if addon.get("reason") == "Failing":
            message = f'The add-on "{addon["name"]}" fails. {addon.get("message", "")}'
            yield Finding("add-ons", Level.FAILURE, sources.plain(message))
    if body["status"].get("observedGeneration") != body["metadata"]["generation"]:
        cure = "If this lasts, check that one is running."
        yield Finding(
            body["kind"].lower(), Level.WARNING, "The controller has not seen its latest change.", cure
        )


async def _of_host(reader: Reader, cluster: Object) -> list[Finding]:
    with suppress(ApiError):  # a team's member may not read Hosts
        name = cluster["status"].get("host")
        host = await reader.api.client.get(HOST, name) if name else None
        if host and report.condition(cluster, conditions.READY).get("status") != "True":
            return list(_in_status(host))
    return []


async def _on_node(reader: Reader, node: str) -> list[Finding]:
    logs = await reader.read(SEARCHED, node, LINES_SEARCHED)
    silence = []
    if isinstance(error := logs["disk"], Exception):
        # Only now, as a console has no times: a panic there may be from long ago.
        logs = await reader.read(["console"], node, LINES_SEARCHED)
        silence = [Finding.of_error("node", Level.FAILURE, error)]
    readable = {name: log for name, log in logs.items() if isinstance(log, list)}
    return [*signs.in_logs(node, readable, datetime.now(UTC)), *silence]
