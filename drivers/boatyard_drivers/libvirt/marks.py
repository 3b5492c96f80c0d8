"""All that the driver knows of a machine, kept in its domain's metadata. A domain without it is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

import libvirt
from pydantic import TypeAdapter

from boatyard_drivers import records, rules
from boatyard_drivers.libvirt.markup import document
from boatyard_drivers.protocol import DriverError

PREFIX = "boatyard-"
NAMESPACE = "https://boatyard.dev/libvirt"


@dataclass(frozen=True, kw_only=True)
class Marks(records.Record):
    id: str
    cmdline: str
    directory: str
    """That of the pool with its volumes."""
    complete: bool = False
    boot: str = ""
    run: str = ""
    memory_lost: str = ""
    ports: dict[int, int] = field(default_factory=dict)
    """The host's port for each of the guest's, when it last ran."""
    mesh_endpoint: str = ""


_MARKS = TypeAdapter(Marks)


class Marked:
    def __init__(self, domain: libvirt.virDomain, marks: Marks) -> None:
        self.domain, self.marks = domain, marks

    def change(self, **changes: Any) -> None:
        if (marks := replace(self.marks, **changes)) != self.marks:
            self.domain.setMetadata(
                libvirt.VIR_DOMAIN_METADATA_ELEMENT,
                document("machine", str(marks)),
                "boatyard",
                NAMESPACE,
                libvirt.VIR_DOMAIN_AFFECT_CONFIG,
            )
            self.marks = marks


def find(daemon: libvirt.virConnect, machine_id: str) -> Marked | None:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        return read(daemon.lookupByName(PREFIX + rules.checked_name(machine_id)))
    return None


def require(daemon: libvirt.virConnect, machine_id: str) -> Marked:
    if found := find(daemon, machine_id):
        return found
    raise rules.missing(machine_id)


def named(daemon: libvirt.virConnect) -> dict[str, libvirt.virDomain]:
    """The domains whose names could be ours, by id."""
    domains = {each.name(): each for each in daemon.listAllDomains()}
    return {name.removeprefix(PREFIX): domains[name] for name in sorted(domains) if name.startswith(PREFIX)}


def every(daemon: libvirt.virConnect) -> list[Marked]:
    return [found for domain in named(daemon).values() if (found := read(domain))]


@contextmanager
def tolerating(*codes: int) -> Iterator[None]:
    try:
        yield
    except libvirt.libvirtError as error:
        if error.get_error_code() not in codes:
            raise


def read(domain: libvirt.virDomain) -> Marked | None:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        definition = ElementTree.fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
        if (text := definition.findtext(f"metadata/{{{NAMESPACE}}}machine")) is None:
            return None
        try:
            marks = records.read(_MARKS, text, domain.name())
        except ValueError:
            raise DriverError(
                f"The metadata of the domain {domain.name()} is damaged. Restore it, or give up the machine: "
                "destroy and undefine the domain, and delete its volumes."
            ) from None
        # Someone's clone of a machine has its metadata, under another name.
        return Marked(domain, marks) if domain.name() == PREFIX + marks.id else None
    return None
