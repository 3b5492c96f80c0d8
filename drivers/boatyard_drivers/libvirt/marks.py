"""All that the driver knows of a machine, kept in its domain's metadata. A domain without it is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

import libvirt
from pydantic import BaseModel, TypeAdapter

from boatyard_drivers import records, rules
from boatyard_drivers.protocol import DriverError, Size, Stage

PREFIX = "boatyard-"
NAMESPACE = "https://boatyard.dev/libvirt"


class Marks(BaseModel):
    format: int = records.FORMAT
    id: str
    installation: str
    cluster: str
    stage: Stage
    created: datetime
    size: Size
    image: str
    cmdline: str
    directory: str
    """That of the pool with its volumes."""
    complete: bool = False
    boot: str = ""
    run: str = ""
    memory_lost: str = ""
    ports: dict[int, int] = {}
    """The host's port for each of the guest's, when it last ran."""
    mesh_endpoint: str = ""


_MARKS = TypeAdapter(Marks)


class Marked:
    def __init__(self, domain: libvirt.virDomain, marks: Marks) -> None:
        self.domain, self.marks = domain, marks

    def change(self, **changes: Any) -> None:
        if (marks := self.marks.model_copy(update=changes)) != self.marks:
            element = ElementTree.Element("machine")
            element.text = marks.model_dump_json()
            self.domain.setMetadata(
                libvirt.VIR_DOMAIN_METADATA_ELEMENT,
                ElementTree.tostring(element, encoding="unicode"),
                "boatyard",
                NAMESPACE,
                libvirt.VIR_DOMAIN_AFFECT_CONFIG,
            )
            self.marks = marks


def find(daemon: libvirt.virConnect, machine_id: str) -> Marked | None:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        return _read(daemon.lookupByName(PREFIX + rules.checked_name(machine_id)))
    return None


def require(daemon: libvirt.virConnect, machine_id: str) -> Marked:
    if found := find(daemon, machine_id):
        return found
    raise rules.missing(machine_id)


def every(daemon: libvirt.virConnect) -> list[Marked]:
    named = sorted((each for each in daemon.listAllDomains() if each.name().startswith(PREFIX)), key=_name)
    return [found for domain in named if (found := _read(domain))]


@contextmanager
def tolerating(*codes: int) -> Iterator[None]:
    try:
        yield
    except libvirt.libvirtError as error:
        if error.get_error_code() not in codes:
            raise


def _name(domain: libvirt.virDomain) -> str:
    return str(domain.name())


def _read(domain: libvirt.virDomain) -> Marked | None:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        definition = ElementTree.fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
        if (text := definition.findtext(f"metadata/{{{NAMESPACE}}}machine")) is None:
            return None
        try:
            marks = records.read(_MARKS, text, domain.name())
        except records.DAMAGED:
            raise DriverError(
                f"The metadata of the domain {domain.name()} is damaged. Restore it, or undefine the domain."
            ) from None
        # Someone's clone of a machine has its metadata, under another name.
        return Marked(domain, marks) if domain.name() == PREFIX + marks.id else None
    return None
