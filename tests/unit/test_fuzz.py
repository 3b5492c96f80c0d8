"""Each parser is given seeded mutations of good input. Only the error that it documents may come out."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from boatyard import authorities, pki
from boatyard.api import annotations, quantity
from boatyard.api.durations import LONGEST, format_time, parse_duration, parse_time
from boatyard.api.schedule import Schedule
from boatyard.controllers.apps import entries
from boatyard.controllers.apps.grants import Grants
from boatyard.errors import BoatyardError, NeedsPerson
from boatyard.policy import expiry, power
from boatyard.sources import versions

NOW = datetime(2027, 3, 28, 1, tzinfo=UTC)
PIECES = [
    *"0123456789 \t\r\n-+.,:/_=*&!|>%#?'\"\\[]{}eETZvx\0\x85\ufeff\N{ARABIC-INDIC DIGIT THREE}\N{SAILBOAT}",
    *("99999999999999999999", "---\n", "<<: ", "*a", "&a ", "!!int ", "null", "[]", "{}", "\\ud83d", "24:00"),
]
MANIFESTS = [
    "apiVersion: v1\nkind: ConfigMap\nmetadata: &a\n  name: a\n  labels: {b: c}\n"
    "data:\n  <<: *a\n  d: |\n    text\n  e: [0x1f, 0o17, 1_000, 1.5e3, ~]\n",
    '{"kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "\\ud83d\\ude00"}}]}',
]


def mutations(samples, count=1000):
    chance = random.Random(0)
    for _ in range(count):
        text = chance.choice(samples)
        for _ in range(chance.randint(1, 3)):
            at = chance.randint(0, len(text))
            piece = chance.choice(["", chance.choice(PIECES), chance.choice(samples)[at : at + 9]])
            text = text[:at] + piece + text[at + chance.choice((0, 1, 1, 4)) :]
        yield text


def duration(text):
    assert 1 <= parse_duration(text).total_seconds() <= LONGEST.total_seconds()


def moment(text):
    assert parse_time(format_time(parse_time(text))) == parse_time(text)


def amount(text):
    assert 0 <= quantity.parse(text) <= quantity.LARGEST


def bundle(text):
    assert authorities.tidy(tidied := authorities.from_file(text.encode())) == tidied


@pytest.mark.parametrize(
    ("parse", "samples", "error"),
    [
        (duration, ["1h30m", "1.5d", "521w"], ValueError),
        (moment, ["2027-03-01T18:00:00Z", "8999-12-31T23:59:59.5-23:00"], ValueError),
        (amount, ["500m", "1.5Gi", "4e9", ".5E-3", "8Ei"], ValueError),
        (Grants, ["payments=8000-8099, *=8443"], BoatyardError),
        (bundle, [pki.KeyPair.authority("test").certificate], ValueError),
    ],
    ids=["durations", "times", "quantities", "port grants", "CA bundles"],
)
def test_a_value_is_read_or_refused(parse, samples, error):
    tried, read = list(mutations(samples)), 0
    for text in tried:
        with suppress(error):
            parse(text)
            read += 1
    assert 0 < read < len(tried)


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("awake", ["Mon-Fri 08:00-19:00 Europe/Berlin", "Sat,Sun 22:00-2:30 UTC, 0:00-24:00 Etc/GMT+1"]),
        ("stop-at", ["2027-03-01T18:00:00Z"]),
        ("delete-after", ["1h30m"]),
    ],
)
def test_whatever_an_annotation_holds_a_decision_is_reached(name, samples):
    readings = [annotations.read({annotations.PREFIX + name: text}) for text in mutations(samples, 500)]
    assert {bool(reading.problems) for reading in readings} == {True, False}
    for reading in readings:
        decision = power.decide(Schedule(), reading, power.Facts(), NOW)
        assert decision.review_at is None or decision.review_at > NOW
        due = expiry.expiry(decision.memory, reading)
        assert due is None or due.delete_at > NOW


async def test_a_version_is_found_or_the_known_ones_are_listed(monkeypatch):
    async def listed():
        return ["1.33.1", "1.34.3"]

    async def nothing(*_):
        return None

    monkeypatch.setattr("boatyard.sources.programs.cached_kubernetes_versions", list)
    monkeypatch.setattr("boatyard.sources.conda.kubernetes_versions", listed)
    monkeypatch.setattr("boatyard.sources.upstream.has", nothing)
    monkeypatch.setattr("boatyard.sources.upstream.newest", nothing)
    found = set()
    for text in mutations(["1.33", "v1.34.3"]):
        with suppress(NeedsPerson):
            found.add(await versions.resolve(text))
    assert found == {"1.33.1", "1.34.3"}


def test_a_manifest_gives_objects_that_can_be_sent_or_a_fault_that_names_it():
    read = 0
    for text in mutations(MANIFESTS, 2000):
        found, faults = entries.of_sources([entries.Source("team", {"app": text.encode()})], [])
        assert all(fault.startswith('ConfigMap "team", key "app": ') for fault in faults)
        for entry in found:
            json.dumps([entry.ref, entry.digest, entry.body], ensure_ascii=False, allow_nan=False).encode()
            read += 1
    assert read > 100
