"""The images that nodes already have."""

import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from boatyard.cli.images import calls
from boatyard.cli.images.meter import metered
from boatyard.cli.shell import Route
from boatyard.errors import BoatyardError
from boatyard.images import references
from boatyard.images.parcel import CHUNK

AT_ONCE = 8


def listed(route: Route) -> list[dict[str, Any]]:
    """Without the cluster's own, and the second names that the kubelet gives."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for node, lines in _everywhere(route, "Images could not be listed", "list_images").items():
        for name, digest, size, unit, source in map(str.split, lines):
            if not name.startswith(references.SYSTEM) and (source == "loaded" or "sha256:" not in name):
                row = {
                    "name": name,
                    "digest": digest,
                    "size": f"{size} {unit}",
                    "source": source,
                    "nodes": [],
                }
                rows.setdefault((name, digest), row)["nodes"].append(node)
    return [rows[key] for key in sorted(rows)]


def remove(route: Route, names: Sequence[str]) -> list[str]:
    """Returns those that some node had."""
    removed = _everywhere(route, "The removal failed", "remove", *names).values()
    return [name for name in names if any(name in lines for lines in removed)]


def save(route: Route, name: str, file: Path | None) -> None:
    """To standard output if there is no file. A failure leaves any earlier file as it was."""
    (node,) = route.nodes

    def exported() -> Iterable[bytes]:
        with calls.call(route, node, f"{name} could not be saved", "save", name) as called:
            yield from metered(iter(lambda: called.output.read(CHUNK), b""), "Saving")

    if file is None:
        sys.stdout.buffer.writelines(exported())
    else:
        write_whole(file, exported())


def write_whole(file: Path, chunks: Iterable[bytes]) -> None:
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise BoatyardError(f'"{file}" cannot be written. Name a plain file in a directory that exists.')
    with TemporaryDirectory(dir=file.parent, prefix=".boatyard-") as directory:
        with Path(directory, "archive").open("wb") as partial:
            partial.writelines(chunks)
        Path(partial.name).replace(file)


def _everywhere(route: Route, failure: str, *words: str) -> dict[str, list[str]]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        said = pool.map(lambda node: calls.output(route, node, failure, *words), route.nodes)
        return dict(zip(route.nodes, said, strict=True))
