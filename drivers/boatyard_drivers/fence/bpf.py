"""Compiles an allow-list of frames to classic BPF."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_INSTRUCTION = struct.Struct("<HBBI")
_LOAD = {1: 0x30, 2: 0x28, 4: 0x20}
_AND, _JUMP, _IF_ABOVE, _IF_AT_LEAST, _RETURN = 0x54, 0x05, 0x25, 0x35, 0x06
_EVERYTHING = 0xFFFFFFFF


@dataclass(frozen=True)
class Field:
    """A big-endian number in a frame. A frame that ends before it is dropped."""

    offset: int
    size: int
    mask: int = _EVERYTHING

    def among(self, *values: int) -> "Check":
        return self.within(*(range(value, value + 1) for value in values))

    def within(self, *spans: range) -> "Check":
        return Check(self, spans)


@dataclass(frozen=True)
class Check:
    field: Field
    spans: Sequence[range]


def allowing(rules: Iterable[Sequence[Check]]) -> bytes:
    """A frame is kept if it passes every check of some rule."""
    return b"".join(map(_rule, rules)) + _instruction(_RETURN, 0)


def _rule(checks: Sequence[Check]) -> bytes:
    """Built from its end, since a check that fails jumps over all that follows it."""
    rest = _instruction(_RETURN, _EVERYTHING)
    for check in reversed(checks):
        code = _instruction(_JUMP, _length(rest))
        for span in check.spans:
            code = _instruction(_IF_ABOVE, span[-1], otherwise=_length(code)) + code
            code = _instruction(_IF_AT_LEAST, span[0], otherwise=1) + code
        field = check.field
        rest = _instruction(_LOAD[field.size], field.offset) + _instruction(_AND, field.mask) + code + rest
    return rest


def _instruction(operation: int, operand: int, otherwise: int = 0) -> bytes:
    """A comparison that is false skips `otherwise` instructions."""
    return _INSTRUCTION.pack(operation, 0, otherwise, operand)


def _length(code: bytes) -> int:
    return len(code) // _INSTRUCTION.size
