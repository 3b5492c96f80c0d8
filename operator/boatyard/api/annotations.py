"""The boatyard.dev/ annotations of a Cluster."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from boatyard.api import names
from boatyard.api.durations import parse_duration, parse_time
from boatyard.api.schedule import VALUE_LIMIT
from boatyard.api.windows import parse_windows

PREFIX = f"{names.GROUP}/"
STRAYS_EXAMINED = 20
"""An object has room for thousands of annotations, and to guess at each would hold up every other."""

STOP_AT = "stop-at"
PAUSE_AT = "pause-at"
STOP_AFTER = "stop-after"
PAUSE_AFTER = "pause-after"
AWAKE = "awake"
IDLE_STOP_AFTER = "idle-stop-after"
WAKE = "wake"
RESTART = "restart"
DELETE_AFTER = "delete-after"
PROTECT = "protect"
SUSPEND = "suspend"
IMAGES = "images"


def parse_switch(text: str) -> bool:
    if text.strip().lower() not in ("true", "false"):
        raise ValueError('write "true" or "false"')
    return text.strip().lower() == "true"


_READERS: dict[str, Callable[[str], object]] = {
    STOP_AT: parse_time,
    PAUSE_AT: parse_time,
    STOP_AFTER: parse_duration,
    PAUSE_AFTER: parse_duration,
    AWAKE: parse_windows,
    IDLE_STOP_AFTER: parse_duration,
    WAKE: str,
    RESTART: str,
    DELETE_AFTER: parse_duration,
    PROTECT: parse_switch,
    SUSPEND: parse_switch,
    IMAGES: str,
}


@dataclass(frozen=True)
class Reading:
    """Both are keyed by name, without the prefix."""

    values: Mapping[str, str]
    """Those that can be read."""
    problems: Mapping[str, str]

    @property
    def suspended(self) -> bool:
        return self._is_on(SUSPEND)

    @property
    def protected(self) -> bool:
        return self._is_on(PROTECT)

    def _is_on(self, switch: str) -> bool:
        """Both switches hold things as they are, so a value that cannot be read counts as on."""
        return switch in self.problems or parse_switch(self.values.get(switch, "false"))


def read(annotations: Mapping[str, str]) -> Reading:
    values, problems, strays = {}, {}, []
    for key, value in sorted(annotations.items()):
        group, _, name = key.rpartition("/")
        if group == names.GROUP and name in _READERS:
            if problem := _problem(name, value):
                problems[name] = problem
            else:
                values[name] = value
        elif group == names.GROUP or (group and name in _READERS):
            strays.append(key)
    return Reading(values, problems | dict(_misspelt(strays[:STRAYS_EXAMINED])))


def _misspelt(keys: Iterable[str]) -> Iterator[tuple[str, str]]:
    for key in keys:
        group, _, name = key.rpartition("/")
        if difflib.get_close_matches(group.lower(), [names.GROUP], cutoff=0.75):
            likely = difflib.get_close_matches(name.lower(), _READERS, n=1)
            hint = f"Did you mean {PREFIX}{likely[0]}?" if likely else f"It knows {', '.join(_READERS)}."
            yield key.removeprefix(PREFIX), f"{key} is not an annotation that Boatyard knows. {hint}"


def _problem(name: str, value: str) -> str | None:
    if len(value) > VALUE_LIMIT:
        return f"{PREFIX}{name} is longer than {VALUE_LIMIT} characters."
    try:
        _READERS[name](value)
    except ValueError as error:
        return f'{PREFIX}{name} cannot be "{value[:80]}": {error}.'
    return None
