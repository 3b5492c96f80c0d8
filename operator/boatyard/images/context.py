"""The files of a build context, less those that its .dockerignore names."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from boatyard.errors import BoatyardError

_TOKEN = re.compile(r"\*\*/?|\\.|\[\^?(?:\\.|[^]\\])+\]|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class _Rule(NamedTuple):
    keeps: bool
    pattern: re.Pattern[str]
    """It matches all below a directory too."""
    start: str
    """What comes before its first wildcard."""


def files(directory: Path, dockerfile: Path) -> Iterator[str]:
    """Relative paths, with each directory before what it holds. Links are not followed."""
    candidates = (
        dockerfile.with_name(f"{dockerfile.name}.dockerignore"),
        directory / ".dockerignore",
        directory / ".containerignore",
    )
    chosen = next((file for file in candidates if file.is_file()), None)
    return _walk(directory, "", _rules(chosen) if chosen else [])


def _walk(root: Path, prefix: str, rules: list[_Rule]) -> Iterator[str]:
    with os.scandir(root / prefix) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = prefix + entry.name
        kept = next((rule.keeps for rule in reversed(rules) if rule.pattern.fullmatch(path)), True)
        if kept:
            yield path
        if entry.is_dir(follow_symlinks=False) and (kept or _may_keep_below(f"{path}/", rules)):
            yield from _walk(root, f"{path}/", rules)


def _may_keep_below(directory: str, rules: list[_Rule]) -> bool:
    """So that node_modules is not walked for nothing."""
    return any(
        rule.keeps and (rule.start.startswith(directory) or directory.startswith(rule.start))
        for rule in rules
    )


def _rules(file: Path) -> list[_Rule]:
    rules = []
    for line in file.read_text("utf-8-sig", errors="surrogateescape").splitlines():
        if "\0" in line:  # Its patterns would match nothing, and all that it names would be sent.
            raise BoatyardError(f"{file} is not UTF-8 text. Save it as that, and not as UTF-16.")
        text = line.strip().removeprefix("!").strip()
        if text and not line.startswith("#"):
            text = posixpath.normpath(text).lstrip("/")
            try:
                pattern = re.compile("".join(map(_translated, _TOKEN.findall(text))) + "(?:/.*)?", re.DOTALL)
            except re.error:
                raise BoatyardError(f'{file} has a pattern that cannot be read: "{line}".') from None
            rules.append(_Rule(line.strip().startswith("!"), pattern, re.split(r"[*?[\\]", text)[0]))
    return rules


def _translated(token: str) -> str:
    return _WILDCARDS.get(token) or (token if token[0] == "[" and token[1:] else re.escape(token[-1]))
