"""Seeded damage to a sound input, for the parsers of what drivers read."""

import json
import random

_ODD = [None, True, -1, 1 << 70, 1e999, "", "\0", "9999-12-31T23:59:59Z", "2030-01-01T00:00:00", [], [[]], {}]


def garblings(sound, count=300):
    """Its bytes, cut short, or with a stretch overwritten, dropped or added."""
    seeded = random.Random(0)
    for _ in range(count):
        at, size = seeded.randrange(len(sound)), seeded.choice([1, 1, 2, 8])
        piece = seeded.choice([seeded.randbytes(size), bytes(size), b"\xff" * size, b"", b" ", b"|", b"9"])
        yield sound[:at] + piece + sound[seeded.choice([at, at + size, at + size, len(sound)]) :]


def distortions(sound):
    """Its JSON garbled, nested without end, and with each value in turn left out or replaced."""
    yield from garblings(json.dumps(sound).encode())
    yield b"[" * 100_000
    yield from (json.dumps(each).encode() for each in _replacements(sound))


def _replacements(value):
    yield from _ODD
    if isinstance(value, dict):
        for key in value:
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: each} for each in _replacements(value[key]))
