import subprocess
import sys
from pathlib import Path

import pytest

from boatyard.api import apps, cluster, crds, durations, machine, pulls, schedule
from boatyard.controllers.apps import documents, entries
from boatyard.gateway import endpoint

ROOT = Path(__file__).parents[2]


def unbounded(schema, path):
    bound = {"string": "maxLength", "array": "maxItems", "integer": "maximum", "number": "maximum"}
    wanted = "maxProperties" if "additionalProperties" in schema else bound.get(schema.get("type"))
    if wanted and wanted not in schema and "enum" not in schema:
        yield path
    inner = {part: schema[part] for part in ("items", "additionalProperties") if part in schema}
    for name, field in (schema.get("properties", {}) | inner).items():
        yield from unbounded(field, f"{path}.{name}")


@pytest.mark.parametrize("resource", crds.RESOURCES, ids=lambda resource: resource.__name__)
def test_every_list_string_and_number_of_a_spec_has_a_bound(resource):
    assert list(unbounded(crds.schema_of(resource)["properties"]["spec"], "spec")) == []


def test_the_reference_tells_the_bounds_of_fields():
    fields = crds.schema_of(cluster.Cluster)["properties"]["spec"]["properties"]
    assert fields["nodePools"]["description"].endswith("At most 10 entries.")
    assert fields["nodePools"]["items"]["properties"]["disk"]["description"].endswith("From 5Gi to 8Ti.")


def test_the_page_of_limits_has_the_figures_of_the_code():
    page = (ROOT / "docs/limits.md").read_text()
    for words in (
        f"{machine.MAX_WORKERS} workers",
        f"{machine.MOST_FLAG_CHARACTERS:,} characters",
        f"{pulls.MOST_PEM_CHARACTERS:,} characters",
        f"{schedule.VALUE_LIMIT:,} characters",
        f"{durations.LONGEST.days:,} days",
        f"{apps.MOST_PORTS} ports",
        f"{endpoint.MOST_CLIENTS} connections",
        f"{entries.MOST_OBJECTS:,} objects",
        f"{documents.MOST_BYTES >> 20} MiB, with aliases",
        f"{documents.DEEPEST} levels",
    ):
        assert words in page


def test_oversized_input_is_refused_under_a_cap_on_memory_and_time():
    done = subprocess.run([sys.executable, "-m", "tests.unit.oversized"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
