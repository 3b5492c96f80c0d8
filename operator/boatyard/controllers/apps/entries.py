"""The objects that are to be in a cluster, each with where it came from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from boatyard.controllers.apps import documents
from boatyard.controllers.digest import digest
from boatyard.kube.kinds import Object

MOST_OBJECTS = 1000
_NAME = r"(?!\.\.?$)[^/%]{1,253}"
_SERVERS_OWN = ("resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "selfLink")
"""Exported objects have these, and an apply that has them is refused."""


class Ref(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """An object is the same in every version of its group."""
        return self.api_version.rpartition("/")[0], self.kind, self.namespace, self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Entry:
    body: Object
    origin: str

    @cached_property
    def digest(self) -> str:
        return digest(self.body)

    @property
    def ref(self) -> Ref:
        """As if its kind had namespaces, which only the cluster knows."""
        metadata = self.body["metadata"]
        namespace = metadata.get("namespace") or "default"
        return Ref(self.body["apiVersion"], self.body["kind"], namespace, metadata["name"])

    def fault(self, cause: object) -> str:
        return f'{self.origin}: {self.ref.kind} "{self.ref.name}": {str(cause).rstrip(".")}.'


@dataclass(frozen=True)
class Source:
    """A ConfigMap."""

    name: str
    files: Mapping[str, bytes] | None
    """None if it does not exist."""

    @cached_property
    def digest(self) -> str:
        return digest([self.name, repr(self.files and sorted(self.files.items()))])


def of_sources(sources: Sequence[Source], others: Sequence[Entry]) -> tuple[list[Entry], list[str]]:
    """What could be read, and what is wrong with the rest. None may be the same object as one of `others`."""
    entries: list[Entry] = []
    faults, budget = [], documents.Budget()
    origins = {entry.ref.identity: entry.origin for entry in others}
    for source in sources:
        if source.files is None:
            faults.append(f'There is no ConfigMap "{source.name}" in the Cluster\'s namespace. Make it.')
        for key, data in sorted((source.files or {}).items()):
            place = f'ConfigMap "{source.name}", key "{key}"'
            try:
                found = list(of_file(data, place, budget))
            except documents.Unreadable as error:
                faults.append(f"{place}: {error}" + "." * (not str(error).endswith("?")))
                continue
            if len(entries) + len(found) > MOST_OBJECTS:
                return entries, [*faults, f"{place}: the manifests hold more than {MOST_OBJECTS} objects."]
            for entry in found:
                if first := origins.get(entry.ref.identity):
                    faults.append(entry.fault(f"it is also in {first}. Keep one of them"))
                else:
                    origins[entry.ref.identity] = entry.origin
                    entries.append(entry)
    return entries, faults


def of_file(data: bytes, place: str, budget: documents.Budget) -> Iterator[Entry]:
    for line, document in documents.read(data, budget):
        for body in _objects(document, line):
            yield Entry(body, place)


def _objects(document: Any, line: int) -> Iterator[Object]:
    def require(holds: object, cause: str) -> None:
        if not holds:
            raise documents.Unreadable(f"line {line}: {cause}")

    require(isinstance(document, dict), "this is not a Kubernetes object")
    require(_is(document.get("kind"), "[A-Za-z][-A-Za-z0-9]{0,62}"), "the object needs a kind, such as Pod")
    if document["kind"].endswith("List") and isinstance(document.get("items"), list):
        for item in document["items"]:
            yield from _objects(item, line)
        return
    what, metadata = f"the {document['kind']}", document.get("metadata")
    version = "([a-z0-9][-a-z0-9.]{0,252}/)?[a-z][-a-z0-9]{0,62}"
    require(_is(document.get("apiVersion"), version), f"{what} needs an apiVersion, such as apps/v1")
    named = isinstance(metadata, dict) and _is(metadata.get("name"), _NAME)
    require(named, f"{what} needs a metadata.name, as text with no / or %")
    require(_is(metadata.get("namespace") or "default", _NAME), f"{what} has an invalid namespace")
    require(isinstance(metadata.get("labels") or {}, dict), f"the labels of {what} are not a mapping")
    body = {field: value for field, value in document.items() if field != "status"}
    yield body | {"metadata": {name: value for name, value in metadata.items() if name not in _SERVERS_OWN}}


def _is(value: object, pattern: str) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))
