"""The parts of the ssh driver that need no machine."""

import gzip
import io
import random
import subprocess
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from boatyard_drivers.protocol import SSH_PORT, DriverError, HostUnfit, Power, Size, Stage
from boatyard_drivers.records import Record
from boatyard_drivers.remote.login import Login
from boatyard_drivers.ssh import image, marks
from boatyard_drivers.ssh.image import MEBIBYTE
from boatyard_drivers.ssh.options import Options
from tests.unit.garbling import garblings

MARKS = Record(
    installation="ours",
    cluster="a|b c",
    stage=Stage.IN_SERVICE,
    created=datetime(2030, 1, 1, tzinfo=UTC),
    size=Size(cpus=1, memory=2, disk=3),
    image="digest",
)


@pytest.mark.parametrize("host", ["rack-1.example.com", "192.0.2.7", "2001:db8::7"])
def test_a_host_alone_means_root_on_port_22(host):
    assert Options.parse({"host": host}) == Options(Login("root", host, 22), keep_image=False)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("host", value) for value in (None, "", "me:hunter2@rack", "rack:22", "a..b", "x" * 64, 7)),
        *(("port", value) for value in ("22", 0, 65536, True)),
        ("user", "two words"),
        ("keepImage", "yes"),
    ],
)
def test_a_bad_option_is_named_and_not_quoted(option, value):
    with pytest.raises(HostUnfit, match=f'"{option}"') as refusal:
        Options.parse({"host": "rack", option: value})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("address", "endpoint"), [("", "10.0.2.2:3"), (" 192.0.2.7", "192.0.2.7:3")])
def test_a_description_gives_back_the_marks_and_the_ports(address, endpoint):
    node = marks.parse(f"true|Paused|boot run 1 2 3{address}|m-1 {MARKS}", "rack")
    assert (node.marks, node.ports[SSH_PORT]) == (MARKS, 1)
    assert (node.machine.power, node.machine.mesh_endpoint) == (Power.PAUSED, endpoint)


@pytest.mark.parametrize(
    ("record", "complaint"),
    [("unreadable", "on rack is damaged"), ("", "is damaged"), ('m-1 {"format": 2}', "newer Boatyard")],
)
def test_marks_that_cannot_be_read_are_an_error_and_not_an_empty_machine(record, complaint):
    with pytest.raises(DriverError, match=complaint):
        marks.parse(f"true|Stopped||{record}", "rack")


@pytest.mark.parametrize("launch", ["", "boot", "boot run 1", "boot run 1 2 x"])
def test_a_launch_that_was_cut_short_counts_as_none(launch):
    node = marks.parse(f"true|Stopped|{launch}|m-1 {MARKS}", "rack")
    assert (node.marks, node.ports, node.machine.mesh_endpoint) == (MARKS, {}, "")
    assert marks.parse(f"false|Stopped|{launch}|", "rack") is None


def qcow2(directory, content, *options):
    (directory / "raw").write_bytes(content)
    subprocess.run(["qemu-img", "convert", *options, "-O", "qcow2", "raw", "disk"], cwd=directory, check=True)
    return directory / "disk"


def test_a_streamed_disk_has_its_data_and_not_its_holes(tmp_path):
    content, bytes_of = bytearray(16 * MEBIBYTE), random.Random(0).randbytes
    for start, count in [(0, 100), (3 * MEBIBYTE - 5000, 200_000), (16 * MEBIBYTE - 10, 10)]:
        content[start : start + count] = bytes_of(count)
    # Small clusters, so that there are several tables.
    sent = io.BytesIO(
        gzip.decompress(b"".join(image.stream(qcow2(tmp_path, content, "-o", "cluster_size=4k"))))
    )
    received, runs = bytearray(len(content)), []
    while (line := sent.readline()) != b"end\n":
        runs.append(tuple(map(int, line.split())))
        start, count = (number * MEBIBYTE for number in runs[-1])
        received[start : start + count] = sent.read(count)
    assert received == content
    assert runs == [(0, 1), (2, 2), (15, 1)]


@pytest.mark.parametrize(("options", "kept"), [(["-c"], None), ([], 100_000), ([], 10)])
def test_a_disk_that_is_compressed_or_cut_short_is_refused(tmp_path, options, kept):
    disk = qcow2(tmp_path, b"data" * MEBIBYTE, *options)
    disk.write_bytes(disk.read_bytes()[:kept])
    with pytest.raises(DriverError, match="damaged"):
        list(image.stream(disk))


def test_a_disk_with_a_garbled_header_is_sent_or_refused(tmp_path):
    disk = qcow2(tmp_path, bytes(MEBIBYTE), "-o", "cluster_size=4k")
    whole = disk.read_bytes()
    for header in garblings(whole[:48]):
        disk.write_bytes(header + whole[48:])
        with suppress(DriverError):
            assert gzip.decompress(b"".join(image.stream(disk))).endswith(b"end\n")
