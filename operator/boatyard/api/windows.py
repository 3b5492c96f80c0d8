"""Weekly windows, such as `Mon-Fri 08:00-19:00 Europe/Berlin`."""

import re
import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache

EXAMPLE = "as in Mon-Fri 08:00-19:00 Europe/Berlin"
DAY = timedelta(days=1)
HORIZON = timedelta(days=15)
"""Two weeks, because daylight saving can swallow one week's window whole."""

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DASH = " ?[-\N{EN DASH}\N{EM DASH}] ?"
_CLOCK = "[0-9]{1,2}:[0-9]{2}"
_DAY_RANGE = re.compile(f"([A-Za-z]+)(?:{_DASH}([A-Za-z]+))?")
_WINDOW = re.compile(f"(?:([^0-9]+) )?({_CLOCK}){_DASH}({_CLOCK})(?: (\\S+))?")

Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class Window:
    days: frozenset[int]
    """On which it opens; Monday is 0."""
    opens: timedelta
    closes: timedelta
    """Both by the clock on the wall, from the midnight before it opens."""
    zone: zoneinfo.ZoneInfo


@dataclass(frozen=True)
class Standing:
    """Where a moment lies among windows."""

    open: bool
    opened: datetime | None
    """The latest opening, unless the windows never close."""
    next_edge: datetime | None


def standing(windows: Sequence[Window], now: datetime) -> Standing:
    merged: list[Span] = []
    spans = (span for window in windows for span in _spans(window, now.astimezone(window.zone).date()))
    for opens, closes in sorted(spans):
        if merged and opens <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(closes, merged[-1][1])
        else:
            merged.append((opens, closes))
    return Standing(
        open=any(opens <= now < closes for opens, closes in merged),
        opened=max((opens for opens, _ in merged if now - HORIZON < opens <= now), default=None),
        next_edge=min((edge for span in merged for edge in span if now < edge < now + HORIZON), default=None),
    )


@lru_cache(maxsize=1024)
def _spans(window: Window, today: date) -> list[Span]:
    """Kept, because one decision asks some thirty times, and a value has room for seventy windows."""
    days = (today + offset * DAY for offset in range(-HORIZON.days - 2, HORIZON.days + 2))
    midnights = (datetime.combine(day, time(), window.zone) for day in days if day.weekday() in window.days)
    spans = ((_first_at(each + window.opens), _first_at(each + window.closes)) for each in midnights)
    return [(opens, closes) for opens, closes in spans if opens < closes]


def parse_windows(text: str) -> tuple[Window, ...]:
    """Commas part windows, and days too: `Mon,Wed 08:00-12:00 UTC, Sat 10:00-12:00 UTC`."""
    windows: list[Window] = []
    days: set[int] = set()
    for part in filter(None, (" ".join(part.split()) for part in text.split(","))):
        if _DAY_RANGE.fullmatch(part):
            days |= _days(part)
            continue
        match = _WINDOW.fullmatch(part)
        if not match:
            raise ValueError(f"a window is days, two times and a zone, {EXAMPLE}")
        days |= _days(match[1]) if match[1] else set()
        opens, closes = _clock(match[2]), _clock(match[3])
        if opens in (closes, DAY):
            raise ValueError(f"{match[2]}-{match[3]} could be no time or all day; all day is 00:00-24:00")
        closes = closes if closes > opens else closes + DAY
        windows.append(Window(frozenset(days or range(7)), opens, closes, _zone(match[4])))
        days = set()
    if days or not windows:
        raise ValueError(f"a window needs two times and a zone, {EXAMPLE}")
    return tuple(windows)


def _days(text: str) -> set[int]:
    match = _DAY_RANGE.fullmatch(text)
    if not match:
        raise ValueError(f'"{text}" is not a day or a range of days, {EXAMPLE}')
    first, last = _day(match[1]), _day(match[2] or match[1])
    return {(first + step) % 7 for step in range((last - first) % 7 + 1)}


def _day(text: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(text) >= 3 and name.startswith(text.lower()):
            return number
    raise ValueError(f'"{text}" is not a day of the week, {EXAMPLE}')


def _clock(text: str) -> timedelta:
    hours, minutes = map(int, text.split(":"))
    since_midnight = timedelta(hours=hours, minutes=minutes)
    if minutes > 59 or since_midnight > DAY:
        raise ValueError(f"{text} is not a time of day, {EXAMPLE}")
    return since_midnight


def _zone(name: str | None) -> zoneinfo.ZoneInfo:
    if name is None:
        raise ValueError(f"each window needs a time zone, {EXAMPLE}")
    if name.lower() not in _zones():
        raise ValueError(f'"{name}" is not a time zone, {EXAMPLE}')
    return zoneinfo.ZoneInfo(_zones()[name.lower()])


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def _first_at(wall: datetime) -> datetime:
    """When the clock first shows this time or, if daylight saving skips it, jumps past it."""
    while wall.replace(fold=1).astimezone(UTC) < wall.astimezone(UTC):
        wall += timedelta(minutes=1)
    return wall.astimezone(UTC)
