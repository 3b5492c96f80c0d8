"""One text file with all that someone who helps would ask for, and no credentials."""

import base64
import platform
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from boatyard.api import names
from boatyard.cli import output, yamltext
from boatyard.cli.diagnosis import checkup, findings, problems, sources
from boatyard.cli.diagnosis.printing import heading
from boatyard.cli.diagnosis.reader import Reader
from boatyard.cli.diagnosis.redaction import redact
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.kube.kinds import HOST, NODE_CLAIM, SECRET, Object
from boatyard_drivers.files import write_atomically

OF_EACH_NODE = ("console", "disk", *sources.IN_GUEST)


async def write(reader: Reader, file: Path, node: str | None, lines: int) -> None:
    file = file.resolve()
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise BoatyardError(f"{file} cannot be written. Give --file a file in a directory that exists.")
    sections = [
        "\n".join([heading(title), *text, ""]) async for title, text in _sections(reader, node, lines)
    ]
    write_atomically(file, redact("\n".join(sections), await _credentials(reader)), durable=False)


async def _sections(reader: Reader, node: str | None, lines: int) -> AsyncIterator[tuple[str, Iterable[str]]]:
    yield (
        "versions",
        [
            f"Boatyard {metadata.version('boatyard')}",
            f"Python {platform.python_version()}",
            platform.platform(),
        ],
    )
    yield "problems", findings.lines(await problems.find(reader, node))
    yield "doctor", findings.lines(await checkup.everything())
    logs, nodes = await reader.read([*sources.IN_HOME, "events"], None, lines), []
    with suppress(*EXPECTED):  # the problems say why
        async for body in _resources(reader):
            yield f"{body['kind']} {body['metadata']['name']}", [yamltext.dump(_shareable(body))]
    with suppress(*EXPECTED):
        nodes = [node] if node else await reader.nodes()
    for each in nodes:
        logs |= {
            f"{each}: {name}": log for name, log in (await reader.read(OF_EACH_NODE, each, lines)).items()
        }
    for title, log in logs.items():
        yield title, log if isinstance(log, list) else [f"Not available. {log}"]


async def _resources(reader: Reader) -> AsyncIterator[Object]:
    api, name = reader.api, reader.target.name
    yield await api.cluster(name)
    for claim in await api.client.list(NODE_CLAIM, api.namespace, labels=f"{names.CLUSTER_LABEL}={name}"):
        yield claim
    for host in await api.client.list(HOST):
        yield host


def _shareable(body: Object) -> Object:
    """Others' annotations, such as kubectl's copy of the manifest, may hold anything."""
    shown = output.resource(body)
    notes = shown["metadata"].get("annotations", {})
    shown["metadata"]["annotations"] = {key: notes[key] for key in notes if key.startswith(f"{names.GROUP}/")}
    return shown


async def _credentials(reader: Reader) -> list[str]:
    """Those that this user may read. A kubeconfig's are encoded, so they are known by their look."""
    secrets: list[Object] = []
    ours = f"{names.SECRET_LABEL} in (keys,credentials,proxy)"
    with suppress(*EXPECTED):
        for namespace in (reader.api.namespace, names.SYSTEM_NAMESPACE):
            secrets += await reader.api.client.list(SECRET, namespace, labels=ours)
    return [
        base64.b64decode(value).decode(errors="replace")
        for secret in secrets
        for key, value in secret.get("data", {}).items()
        if not key.endswith(".crt")
    ]
