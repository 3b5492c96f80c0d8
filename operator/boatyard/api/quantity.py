"""Kubernetes quantities, read exactly."""

import math
import re
from fractions import Fraction
from functools import lru_cache

_FORM = r"^\+?([0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64})([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,%d})?$"
PATTERN = _FORM % 2
"""For schemas. The API server writes an exponent out in full to compare it, so it gets no long one."""
LARGEST = Fraction(2**63 - 1)
KI, MI, GI = 2**10, 2**20, 2**30

_BINARY: dict[str, int] = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", start=1)}
_EXPONENTS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


@lru_cache(maxsize=4096)
def parse(quantity: str | int) -> Fraction:
    """A pod or a quota may hold 1e200. It counts as the largest, so that it holds up nothing beside it."""
    match = re.fullmatch(_FORM % 10, str(quantity))
    if not match:
        raise ValueError(f'"{str(quantity)[:80]}" is not a quantity, such as 500m, 2 or 4Gi.')
    number, suffix = Fraction(match[1]), match[2] or ""
    if suffix in _BINARY:
        return min(number * _BINARY[suffix], LARGEST)
    exponent = _EXPONENTS[suffix] if suffix in _EXPONENTS else max(min(int(suffix[1:]), 99), -99)
    return min(number * Fraction(10) ** exponent, LARGEST)


def whole_mebibytes(quantity: str | int) -> int:
    """In bytes, rounded up to what a machine can be given."""
    return math.ceil(parse(quantity) / MI) * MI


def binary(count: int) -> str:
    """The spelling that the API server gives a number of bytes."""
    for suffix, unit in reversed(_BINARY.items()):
        if count and count % unit == 0:
            return f"{count // unit}{suffix}"
    return str(count)
