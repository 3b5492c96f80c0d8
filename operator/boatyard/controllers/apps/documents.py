"""Reads a tenant's YAML as kubectl would, within limits: the controller is everyone's.

PyYAML's own loader would expand aliases without end, recurse without a bound, and read `22:22` as a number.
"""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

MOST_BYTES = 8 << 20
DEEPEST = 100
_NODE_BYTES = 32
"""What a value costs beside its text."""

_WORDS = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("~ null", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(r"[-+]?(0x[0-9a-fA-F]{1,16}|0o?[0-7]{1,22}|0b[01]{1,64}|0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]{1,99}|[0-9]{1,99}(\.[0-9]{0,99})?)([eE][-+]?[0-9]{1,2})?")
_ESCAPED_PAIR = re.compile(r"\\\\|(\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))")
"""How JSON may spell an emoji, and the one thing in it that is not YAML."""
_PLAINER = {
    "found character that cannot start any token": "YAML cannot indent with a tab, or start with `, @ or %"
}
_TAG = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_TAG + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}


class Unreadable(ValueError):
    pass


@dataclass
class Budget:
    """What may still be read, with aliases written out."""

    left: int = MOST_BYTES


class _Node(NamedTuple):
    value: Any
    size: int
    height: int


def read(data: bytes, budget: Budget) -> list[tuple[int, Any]]:
    """Each document that is not empty, after the number of its first line."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        # Files that were joined may each have had a byte order mark.
        text = data.decode("utf-16" if wide else "utf-8-sig").replace("\n\ufeff", "\n")
        if text.lstrip().startswith("{"):
            text = _ESCAPED_PAIR.sub(
                lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text
            )
        return list(_Reader(text, budget).documents())
    except UnicodeError:
        raise Unreadable("it is not UTF-8 text") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = _PLAINER.get(error.problem or "", f"{error.problem} {error.context or ''}".rstrip())
        raise Unreadable(f"line {line}: {cause}") from None
    except yaml.YAMLError as error:
        raise Unreadable(str(error).partition("\n")[0]) from None


class _Reader:
    def __init__(self, text: str, budget: Budget) -> None:
        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self._budget = budget
        self._anchors: dict[str, _Node] = {}

    def documents(self) -> Iterator[tuple[int, Any]]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                self._anchors.clear()
                if (value := self._node(event, 0).value) is not None:
                    yield _line(event), value

    def _node(self, event: Any, depth: int) -> _Node:
        if isinstance(event, yaml.AliasEvent):
            if (node := self._anchors.get(event.anchor or "")) is None:
                raise _fault(event, f"the alias *{event.anchor} has no anchor that ends before it")
            self._spend(event, node.size, depth + node.height)
            return node
        if event.tag not in _TAGS:
            raise _fault(event, f"the tag {event.tag} is not supported")
        before = self._budget.left
        if isinstance(event, yaml.ScalarEvent):
            self._spend(event, _NODE_BYTES + len(event.value), depth)
            value, height = _scalar(event), 0
        else:
            self._spend(event, _NODE_BYTES, depth)
            members = []
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                members.append((inner, self._node(inner, depth + 1)))
            listed = isinstance(event, yaml.SequenceStartEvent)
            value = [node.value for _, node in members] if listed else _mapping(members)
            height = 1 + max((node.height for _, node in members), default=0)
        node = _Node(value, before - self._budget.left, height)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _spend(self, event: Any, size: int, depth: int) -> None:
        self._budget.left -= size
        if self._budget.left < 0:
            raise _fault(event, f"the manifests come to over {MOST_BYTES >> 20} MiB, with aliases expanded")
        if depth > DEEPEST:
            raise _fault(event, f"it is nested more than {DEEPEST} deep")


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.tag in ("!", f"{_TAG}str") or (event.style and not event.tag):
        return text
    if text in _WORDS:
        return _WORDS[text]
    digits = text if text.startswith("_") else text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if re.fullmatch("[-+]?0[0-7]+", digits) else 0)
    return float(digits) if _FLOAT.fullmatch(digits) else text


def _mapping(members: list[tuple[Any, _Node]]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for (event, key), (_, node) in zip(members[::2], members[1::2], strict=True):
        if isinstance(key.value, dict | list | None):
            raise _fault(event, "a key must be text. Is this a template that was not filled in?")
        name = str(key.value).lower() if isinstance(key.value, bool) else str(key.value)
        if name == "<<" and not getattr(event, "style", None):
            for other in node.value if isinstance(node.value, list) else [node.value]:
                if not isinstance(other, dict):
                    raise _fault(event, "only mappings can be merged with <<")
                for each, value in other.items():
                    merged.setdefault(each, value)
        elif name in own:
            raise _fault(event, f'the key "{name[:100]}" is given twice. Is a --- missing?')
        else:
            own[name] = node.value
    return merged | own


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _fault(event: Any, cause: str) -> Unreadable:
    return Unreadable(f"line {_line(event)}: {cause}")
