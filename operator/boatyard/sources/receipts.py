"""The file in each cache entry that gives its format, and the size of every other file in it."""

import json
from enum import Enum, auto
from pathlib import Path

FORMAT = 1
NAME = ".receipt.json"


class State(Enum):
    ABSENT = auto()
    WHOLE = auto()
    DAMAGED = auto()
    NEWER = auto()
    """A newer Boatyard that shares the cache made it."""


def write(entry: Path) -> None:
    sizes = {path.name: path.stat().st_size for path in entry.iterdir() if path.is_file()}
    (entry / NAME).write_text(json.dumps({"format": FORMAT, "sizes": sizes}))


def state(entry: Path) -> State:
    """Sizes and not checksums, since every start asks. An entry that a person made has no receipt."""
    if not (entry / NAME).exists():
        return State.WHOLE if entry.is_dir() else State.ABSENT
    try:
        receipt = json.loads((entry / NAME).read_bytes())
        if receipt["format"] > FORMAT:
            return State.NEWER
        whole = all((entry / name).stat().st_size == size for name, size in receipt["sizes"].items())
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        whole = False
    return State.WHOLE if whole else State.DAMAGED
