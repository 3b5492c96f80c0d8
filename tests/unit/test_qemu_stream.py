import io
import tempfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boatyard_drivers.protocol import DriverError
from boatyard_drivers.qemu.stream import PAGE, Splitter
from tests.unit.garbling import garblings

PAGES = 12
SECTION = b"\0\0\0\2"
END = (0x10).to_bytes(8) + b"\x7e" + SECTION
DEVICES = b"\x04" + b"device state " * 400
quick = settings(max_examples=50)
sendings = st.lists(
    st.tuples(
        st.sampled_from([b"ram", b"ram", b"ram", b"bios"]), st.integers(0, PAGES - 1), st.integers(0, 3)
    ),
    unique_by=lambda sending: sending[:2],
)


class Dribble(io.BytesIO):
    def read(self, size):
        return super().read(min(size, 9001))


def opening():
    sizes = b"".join(bytes([len(name)]) + name + (PAGES * PAGE).to_bytes(8) for name in (b"ram", b"bios"))
    start = b"\x01" + SECTION + b"\3ram" + bytes(4) + (4).to_bytes(4)
    return (
        b"QEVM\0\0\0\3\x07\0\0\0\3q35"
        + start
        + (2 * PAGES * PAGE | 4).to_bytes(8)
        + sizes
        + END
        + b"\x02"
        + SECTION
    )


def records(pages):
    """Each with whether it is a page of RAM that does not name its block."""
    previous = None
    for block, number, fill in pages:
        flags = (8 if fill else 2) | (0x20 if block == previous else 0)
        name = b"" if block == previous else bytes([len(block)]) + block
        content = bytes([fill]) * (PAGE if fill else 1)
        yield (number * PAGE | flags).to_bytes(8) + name + content, block == previous == b"ram"
        previous = block


def split(stream):
    with tempfile.TemporaryFile() as ram:
        ram.truncate(PAGES * PAGE)
        rest = io.BytesIO()
        Splitter(Dribble(stream), ram.fileno(), rest, "ram").run()
        return ram.read(), rest.getvalue()


@quick
@given(sendings)
def test_each_page_goes_to_its_place_in_the_image_or_stays_in_the_stream(pages):
    sent = list(records(pages))
    ram, rest = split(opening() + b"".join(record for record, _ in sent) + END + DEVICES)
    moved = {number: fill for (_, number, fill), (_, goes) in zip(pages, sent, strict=True) if goes}
    assert ram == b"".join(bytes([moved.get(number, 0)]) * PAGE for number in range(PAGES))
    assert rest == opening() + b"".join(record for record, goes in sent if not goes) + END + DEVICES


@quick
@given(sendings)
def test_all_that_follows_an_unknown_record_is_kept_as_it_is(pages):
    stream = (
        opening() + (0x200).to_bytes(8) + b"".join(record for record, _ in records(pages)) + END + DEVICES
    )
    assert split(stream) == (bytes(PAGES * PAGE), stream)


def test_a_stream_that_is_cut_short_ends_the_split():
    for length in range(len(opening())):
        assert split(opening()[:length])[1] == opening()[:length]


@pytest.mark.parametrize("number", [PAGES, 1 << 51])
def test_a_page_outside_the_memory_fails_the_save(number):
    sent = records([(b"ram", 0, 1), (b"ram", number, 1)])
    with pytest.raises(DriverError, match="outside"):
        split(opening() + b"".join(record for record, _ in sent) + END + DEVICES)


def test_a_garbled_stream_is_split_within_the_memory_or_fails_the_save():
    sent = b"".join(record for record, _ in records([(b"ram", number, 0) for number in range(PAGES)]))
    for head in garblings(opening() + sent + (5 * PAGE | 0x28).to_bytes(8)):
        stream = head + bytes(PAGE) + END + DEVICES
        with suppress(DriverError):
            ram, rest = split(stream)
            assert len(ram) == PAGES * PAGE
            assert rest.endswith(DEVICES[-100:])
