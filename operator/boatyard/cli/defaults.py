"""The user's defaults, in the home's config.toml."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from boatyard import paths
from boatyard.api import quantity
from boatyard.cli import values
from boatyard.errors import BoatyardError

if TYPE_CHECKING:
    from boatyard.cli.patches import Wishes

DEFAULT_MEMORY = "2Gi"


def _count(text: str, name: str) -> str:
    if not re.fullmatch("[1-9][0-9]{0,2}", text):
        raise BoatyardError(f'{name} cannot be "{text}". Write a whole number from 1 to 999.')
    return text


def _name(kind: str) -> Callable[[str, str], str]:
    def checked(text: str, _: str) -> str:
        values.check_name(text, kind)
        return text

    return checked


SETTINGS: Mapping[str, Callable[[str, str], str]] = {
    "cpus": _count,
    "memory": values.size,
    "disk-size": values.size,
    "nodes": _count,
    "kubernetes-version": lambda text, _: values.version(text),
    "driver": _name("driver"),
    "profile": _name("cluster"),
}
"""Each reads a value as the flag of that name does."""


def file() -> Path:
    return paths.home() / "config.toml"


def check_setting(name: str) -> None:
    if name not in SETTINGS:
        raise BoatyardError(f'There is no setting "{name}". Choose from: {", ".join(SETTINGS)}.')


def parse(name: str, value: object) -> str:
    check_setting(name)
    return SETTINGS[name](str(value), name)


def text() -> str:
    """Empty if there is no file."""
    try:
        return file().read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError:
        raise BoatyardError(f"{file()} is not UTF-8 text. Save it as UTF-8, or delete it.") from None


def written() -> dict[str, object]:
    """As the file has them, right or wrong."""
    if not (content := text()):
        return {}

    import tomllib

    try:
        return tomllib.loads(content, parse_float=str)  # 1.30 is a version, and not 1.3
    except (ValueError, RecursionError) as error:
        raise BoatyardError(
            f'{file()} is not valid TOML: {error}. Write lines such as memory = "4g", or delete it.'
        ) from None


def load(*names: str) -> dict[str, str]:
    """Those named, or else all."""
    found = written()
    try:
        return {name: parse(name, value) for name, value in found.items() if name in names or not names}
    except BoatyardError as error:
        raise BoatyardError(f"In {file()}: {error}") from None


def complete(wishes: "Wishes") -> "Wishes":
    """For a new cluster. One that exists changes only by flags."""
    saved = load()
    sizes = {"cpus": int(saved.get("cpus", 0)), "memory": saved.get("memory"), "disk": saved.get("disk-size")}
    return replace(
        wishes,
        version=wishes.version or saved.get("kubernetes-version"),
        sizes={field: size for field, size in sizes.items() if size} | wishes.sizes,
        nodes=wishes.nodes or int(saved.get("nodes", 1)),
    )


def memory(sizes: Mapping[str, str]) -> int:
    """In bytes, for one machine."""
    return quantity.whole_mebibytes(sizes.get("memory", DEFAULT_MEMORY))
