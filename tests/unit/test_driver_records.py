"""Whatever a stored record holds, it is read as sound or refused in words."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from boatyard_drivers import forwards
from boatyard_drivers.protocol import DriverError, HostUnfit, NoSuchMachine, Power
from boatyard_drivers.qemu import saved
from boatyard_drivers.qemu.describe import describe
from boatyard_drivers.qemu.folder import Boot, Folder, Launch
from boatyard_drivers.records import Record
from boatyard_drivers.ssh import marks
from tests.contract.machines import request_for
from tests.unit.garbling import distortions, garblings

RECORD = Record.launching(request_for("image"))
BOOT = Boot(id="b", processor="emulation", memory_lost="")


def spoil(path):
    for text in distortions(json.loads(path.read_text())):
        path.write_bytes(text)
        yield


async def test_a_spoilt_record_is_an_error_and_never_a_missing_machine(tmp_path):
    folder, outcomes = Folder(tmp_path), set()
    folder.write_record(RECORD)
    for _ in spoil(folder.record_file):
        try:
            outcomes.add(type((await describe(folder)).created - datetime.now(UTC)))
        except DriverError as error:
            outcomes.add(type(error))
    assert DriverError in outcomes
    assert NoSuchMachine not in outcomes


async def test_a_spoilt_launch_harms_neither_the_listing_nor_the_next_start(tmp_path):
    folder = Folder(tmp_path)
    folder.write_record(RECORD)
    folder.write_launch(Launch(BOOT, forwards.choose({}, set(), None)))
    for _ in spoil(folder.launch_file):
        assert (await describe(folder)).power is Power.STOPPED
        if launch := folder.launch():
            assert forwards.choose(launch.ports, set(), None).keys() == forwards.PROTOCOLS.keys()


def test_a_spoilt_seal_never_vouches_for_other_memory(tmp_path):
    folder = Folder(tmp_path)
    folder.saved.mkdir()
    for path in (folder.disk, folder.saved_ram, folder.saved_devices):
        path.write_text("state")
    saved.seal(folder, BOOT, "q35")
    folder.saved_devices.write_text("other")
    for _ in spoil(folder.saved_seal):
        with pytest.raises((saved.Unusable, HostUnfit)):
            saved.inspect(folder, BOOT.processor)


def test_a_spoilt_description_of_an_ssh_node_is_never_an_empty_machine():
    launch, record = b"boot run 20001 20002 20003 192.0.2.7", f"m-1 {RECORD}".encode()
    lines = [
        *(text + b"|" + record for text in garblings(launch)),
        *(launch + b"|" + text for text in garblings(record)),
        *(launch + b"|m-1 " + text for text in distortions(json.loads(str(RECORD)))),
    ]
    for line in lines:
        with suppress(DriverError):
            assert len(marks.parse(f"true|Running|{line.decode(errors='replace')}", "rack").ports) in (0, 3)
