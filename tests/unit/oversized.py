"""A program that gives each parser the worst input that fits in an object, with little memory and time."""

import resource

import pytest

from boatyard import authorities
from boatyard.api import annotations, quantity
from boatyard.api.durations import parse_duration, parse_time
from boatyard.controllers.apps.entries import Source, of_sources

MEGABYTE = 10**6
DOUBLING = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
MERGING = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
DEEPENING = "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
MANIFESTS = [
    (f"a0: &a0 x\n{DOUBLING}", "over 8 MiB"),
    (f"a0: &a0 {{x: y}}\n{MERGING}", "over 8 MiB"),
    (f"a: &a {'x' * MEGABYTE}\nb: [{'*a, ' * 1000}]", "over 8 MiB"),
    (f"a0: &a0 x\n{DEEPENING}", "nested more than"),
    ("- " * MEGABYTE, "nested more than"),
    ("[" * MEGABYTE, "nest"),  # libyaml has a bound of its own, and may meet it first.
    ('{"a": ' * MEGABYTE, "nest"),
    ("kind: " + "9" * MEGABYTE, "needs a kind"),
    ("kind: 1e" + "9" * MEGABYTE, "needs a kind"),
    ("kind: Pod\napiVersion: " + "a." * MEGABYTE, "needs an apiVersion"),
    ("---\n{apiVersion: v1, kind: Pod, metadata: {name: a}}\n" * 1001, "more than 1000 objects"),
]
VALUES = [
    (parse_duration, ["9" * MEGABYTE + "s", "1s" * MEGABYTE, "1e999999999s", "1" + " " * MEGABYTE + "x"]),
    (parse_time, ["9" * MEGABYTE, "999999-01-01T00:00:00Z"]),
    (quantity.parse, ["9" * MEGABYTE, "1e" + "9" * MEGABYTE, "." + "0" * MEGABYTE]),
    (
        authorities.tidy,
        ["-----BEGIN CERTIFICATE-----" * 40_000, "-----BEGIN CERTIFICATE-----" + "A" * MEGABYTE],
    ),
]


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    for text, cause in MANIFESTS:
        (fault,) = of_sources([Source("team", {"app": text.encode()})], [])[1]
        assert cause in fault, fault[:300]
    for parse, texts in VALUES:
        for text in texts:
            with pytest.raises(ValueError, match=r"^.{1,200}$"):
                parse(text)
    assert quantity.parse("1e2147483647") == quantity.LARGEST
    assert 0 < quantity.parse("1e-2147483647") < 1e-9
    for value in ("Mon " * 250, "a" * 1000 + " 1", "1:00-" * 200, "x" * MEGABYTE):
        assert len(annotations.read({"boatyard.dev/awake": value}).problems["awake"]) < 2000
    strays = {f"boatyard.dev/stop-{number}": "" for number in range(100_000)}
    assert len(annotations.read(strays).problems) == annotations.STRAYS_EXAMINED


if __name__ == "__main__":
    main()
