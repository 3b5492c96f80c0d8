from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boatyard.api import annotations
from boatyard.api.durations import parse_duration, parse_time
from boatyard.api.windows import parse_windows, standing

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
ZONES = ["UTC", "Europe/Berlin", "Pacific/Auckland", "America/St_Johns", "Australia/Lord_Howe", "Etc/GMT+1"]


def where(text, moment):
    return standing(parse_windows(text), parse_time(moment))


@pytest.mark.parametrize(
    ("text", "moment", "is_open", "next_edge"),
    [
        ("Sun-Fri 09:00-17:00 UTC", "2027-01-02T12:00Z", False, "2027-01-03T09:00Z"),
        ("Fri 22:00-06:00 UTC", "2027-01-02T05:00Z", True, "2027-01-02T06:00Z"),
        ("11:30-00:00 UTC", "2027-01-02T23:59Z", True, "2027-01-03T00:00Z"),
        ("mon-fri 8:00-18:00 utc", "2027-01-04T08:00Z", True, "2027-01-04T18:00Z"),
        (" Monday \N{EN DASH} Friday  08:00 - 18:00 UTC,\n", "2027-01-04T18:00Z", False, "2027-01-05T08:00Z"),
        ("Mon 08:00-18:00 Pacific/Auckland", "2027-01-03T20:00Z", True, "2027-01-04T05:00Z"),
        ("08:00-18:00 Etc/GMT+1", "2027-01-04T08:30Z", False, "2027-01-04T09:00Z"),
        ("Mon,Wed 08:00-09:00 UTC, Sat 10:00-11:00 UTC", "2027-01-04T10:00Z", False, "2027-01-06T08:00Z"),
        ("Mon-Fri 00:00-24:00 UTC", "2027-01-04T10:00Z", True, "2027-01-09T00:00Z"),
        # The night that loses an hour, then the one that gains it.
        ("22:00-06:00 Europe/Berlin", "2027-03-27T22:00Z", True, "2027-03-28T04:00Z"),
        ("02:30-04:00 Europe/Berlin", "2027-03-28T00:00Z", False, "2027-03-28T01:00Z"),
        ("22:00-06:00 Europe/Berlin", "2027-10-30T22:00Z", True, "2027-10-31T05:00Z"),
        ("02:30-04:00 Europe/Berlin", "2027-10-31T01:10Z", True, "2027-10-31T03:00Z"),
    ],
)
def test_windows_are_read_as_a_person_means_them(text, moment, is_open, next_edge):
    found = where(text, moment)
    assert (found.open, found.next_edge) == (is_open, parse_time(next_edge))


def test_windows_that_never_close_have_no_edges():
    found = where("00:00-24:00 Europe/Berlin", "2027-03-28T01:00Z")
    assert (found.open, found.opened, found.next_edge) == (True, None, None)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("awake", "03:00-03:00 UTC", "no time or all day"),
        ("awake", "Mon-Fri 08:00-19:00", "time zone"),
        ("awake", "Mon-Fri 08:00-19:00 ../../etc/passwd", "not a time zone"),
        ("awake", "Mon-Fry 08:00-19:00 UTC", "Fry"),
        ("awake", "08:00-25:00 UTC", "25:00"),
        ("awake", "", "two times"),
        ("awake", "Mon 08:00-09:00 UTC," * 100, "longer than"),
        ("stop-at", "2027-01-04T18:00:00", "zone"),
        ("stop-at", "0001-01-01T00:00:00+10:00", "years"),
        ("stop-after", "5", "unit"),
        ("stop-after", "-5m", "unit"),
        ("stop-after", "0s", "between"),
        ("delete-after", "1M", "unit"),
        ("delete-after", "999999999w", "between"),
        ("protect", "yes", '"true"'),
        ("stopafter", "5m", "Did you mean boatyard.dev/stop-after"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_cause(name, value, cause):
    reading = annotations.read({f"boatyard.dev/{name}": value, "example.com/other": "ignored"})
    assert reading.values == {}
    assert f"boatyard.dev/{name}" in reading.problems[name]
    assert cause in reading.problems[name]


def test_a_misspelt_prefix_is_named_and_another_programs_annotation_is_not():
    keys = ["boatyard.io/awake", "Boatyard/wake", "example.com/protect", "standalone.boatyard.dev/x", "wake"]
    reading = annotations.read(dict.fromkeys(keys, "true"))
    assert (reading.values, reading.problems.keys()) == ({}, set(keys[:2]))
    assert "Did you mean boatyard.dev/awake?" in reading.problems[keys[0]]


@pytest.mark.parametrize(
    ("text", "seconds"), [("5m", 300), ("1h30m", 5400), (" 1h 30m\n", 5400), ("1.5d", 129600)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@given(
    st.integers(0, 6),
    st.integers(0, 6),
    st.lists(st.integers(0, 1439), min_size=2, max_size=2, unique=True),
    st.sampled_from(ZONES),
    st.datetimes(datetime(2027, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
)
def test_a_window_is_open_when_the_wall_clock_says_so(first, last, minutes, zone, moment):
    opens, closes = minutes
    text = f"{DAYS[first]}-{DAYS[last]} {opens // 60}:{opens % 60:02}-{closes // 60}:{closes % 60:02} {zone}"
    windows, wall = parse_windows(text), moment.astimezone(ZoneInfo(zone))
    since_opening = (wall.hour * 60 + wall.minute - opens) % 1440
    opening_day = (wall - timedelta(minutes=since_opening)).weekday()
    expected = since_opening < (closes - opens) % 1440 and (opening_day - first) % 7 <= (last - first) % 7
    found = standing(windows, moment)
    assert found.open == expected or wall.fold
    assert standing(windows, found.next_edge).open != found.open
    assert standing(windows, found.next_edge - timedelta(microseconds=1)).open == found.open
