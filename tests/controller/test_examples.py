"""The API server takes every example. test_gitops.py runs manifests/deploy and manifests/gitops."""

import re
from pathlib import Path

import yaml

from boatyard.api import annotations, crds
from boatyard.kube import kinds

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```yaml\n(.*?)^```|<<END\n(apiVersion.*?)^END", re.MULTILINE | re.DOTALL)
REQUIRED = {"Cluster": {}, "Host": {"driver": "sim"}, "QuotaAutoscaler": {}}


def in_the_manual():
    """Whole resources, and each `spec:` alone in the kind that has its first field."""
    fields = {
        kind.__name__: crds.schema_of(kind)["properties"]["spec"]["properties"] for kind in crds.RESOURCES
    }
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]):
        for body in (
            each for block in BLOCK.findall(page.read_text()) for each in yaml.safe_load_all("".join(block))
        ):
            if "kind" in body:
                yield body
            elif list(body) == ["spec"]:
                for kind in (kind for kind in REQUIRED if next(iter(body["spec"])) in fields[kind]):
                    whole = {
                        "apiVersion": kinds.CLUSTER.api_version,
                        "kind": kind,
                        "metadata": {"name": "shown"},
                    }
                    yield whole | {"spec": REQUIRED[kind] | body["spec"]}


def test_every_example_in_manifests_and_in_the_manual_is_accepted(rig):
    shown = list(in_the_manual())
    assert {body["kind"] for body in shown} >= REQUIRED.keys()
    files = sorted(ROOT.glob("manifests/examples/*.yaml"))
    bodies = [*shown, *(body for file in files for body in yaml.safe_load_all(file.read_text()))]
    for namespace in {body["metadata"].get("namespace", "default") for body in bodies}:
        rig.apply(kinds.NAMESPACE, namespace)

    sources = ["--filename=-", *(f"--filename={file}" for file in files)]
    done = rig.kubectl("apply", "--dry-run=server", *sources, input=yaml.dump_all(shown))
    assert done.stdout.count("(server dry run)") == len(bodies)
    for body in bodies:
        if body["kind"] == "Cluster":
            assert not annotations.read(body["metadata"].get("annotations", {})).problems
    rig.kubectl("apply", "--dry-run=server", "-k", ROOT / "manifests/gitops/apps/hello")
