import codecs
import json

import pytest

from boatyard.controllers.apps import documents, entries
from boatyard.controllers.apps.entries import Source

OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


def read(text, **more):
    files = {"app.yaml": text.encode() if isinstance(text, str) else text, **more}
    return entries.of_sources([Source("team", files)], [])


@pytest.mark.parametrize(
    "text",
    [
        OBJECT.replace("\n", "\r\n"),
        f"\ufeff{OBJECT}",
        f"# only a comment\n---\n---\n\ufeff{OBJECT}---\n# another\n...\n",
        codecs.BOM_UTF16_LE + OBJECT.encode("utf-16-le"),
        '{\n\t"apiVersion": "v1",\t"kind": "ConfigMap", "metadata": {"name": "a"}}',
        "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]}",
        OBJECT.replace("a}", "a, uid: x, resourceVersion: '7', creationTimestamp: null}") + "status: {}\n",
    ],
)
def test_a_file_is_read_however_an_editor_or_an_export_left_it(text):
    found, faults = read(text)
    assert not faults
    assert [each.body for each in found] == [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    ]


def test_values_mean_what_they_mean_to_kubectl():
    text = b"""
    base: &base {a: 1, b: 2}
    merged: {<<: *base, b: 3}
    80: [22:22, 2026-01-01, =, 0644, 0x1f, 1e3, 1_000, 1.10, 1.2.3, yes, n, ~, "no", !!str 5, .inf, 100m]
    """
    ((_, value),) = documents.read(text, documents.Budget())
    assert value["merged"] == {"a": 1, "b": 3}
    assert value["80"] == [
        *("22:22", "2026-01-01", "=", 420, 31, 1000.0, 1000, 1.1, "1.2.3"),
        *(True, False, None, "no", "5", ".inf", "100m"),
    ]


def test_json_is_read_with_the_escapes_that_programs_write():
    value = {"a": "\N{SAILBOAT}\N{ROCKET} é", "b": "\\ud83d\\ude80", "c": "\\\N{ROCKET}"}
    assert documents.read(json.dumps(value).encode(), documents.Budget()) == [(1, value)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OBJECT + "data:\n  a: b\n c: d\n", "line 6: did not find expected key"),
        (OBJECT + OBJECT, 'line 4: the key "apiVersion" is given twice'),
        (OBJECT + "data: {{ .Values }}\n", "line 4: a key must be text"),
        (OBJECT + "data:\n\ta: b\n", "line 5: YAML cannot indent with a tab"),
        ("Some notes.\n", "line 1: this is not a Kubernetes object"),
        (OBJECT.replace("kind", "Kind"), "needs a kind"),
        (OBJECT.replace("v1", "../v1"), "needs an apiVersion"),
        (OBJECT.replace("name", "generateName"), "needs a metadata.name"),
        (OBJECT + "---\n" + OBJECT, "it is also in"),
        ("a: !!python/name:os.getpid ''", "is not supported"),
        (b"\xff\x00\xfe", "not UTF-8"),
        ("a: \x00", "control characters"),
        ("a: &a [*a]", "has no anchor"),
    ],
)
def test_a_fault_names_the_config_map_the_key_and_the_cause(text, cause):
    (fault,) = read(text)[1]
    assert fault.startswith('ConfigMap "team", key "app.yaml": ')
    assert cause in fault


def test_a_bad_file_does_not_hide_a_good_one():
    found, faults = read("{", good=OBJECT.encode())
    assert (len(found), len(faults)) == (1, 1)
