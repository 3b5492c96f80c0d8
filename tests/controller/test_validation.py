"""What the API server itself refuses, before any controller sees it."""

import re

import pytest

from boatyard.kube import kinds
from boatyard.kube.client import ApiError
from tests.rig import Handle, eventually

WRITTEN = "{{apiVersion: boatyard.dev/v1alpha1, kind: Cluster, metadata: {{name: {}}}, spec: {{{}}}}}\n"


@pytest.mark.parametrize("name", ["a" * 66, "vm_0_centos", "aa@a", "a.b"])
def test_a_bad_name_is_refused_with_the_rule(rig, namespace, name):
    with pytest.raises(ApiError, match=r"lower.case"):
        Handle(rig, namespace, name).apply()


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"kubernetesVersion": "latest"}, "in quotes"),
        ({"controlPlane": {"memory": "1Gi"}}, "1700Mi"),
        ({"controlPlane": {"memory": "4GB"}}, "8GB is not a quantity"),
        ({"controlPlane": {"disk": "20"}}, "5Gi"),
        ({"controlPlane": {"cpus": 0}}, "cpus"),
        ({"controlPlane": {"memory": "1e-999999999"}}, "not a quantity"),
        ({"extraArgs": {"etcd": dict.fromkeys("abcde", "x" * 4000)}}, "16384 characters"),
        ({"trustedCAs": ["x" * 300_000] * 2}, "524288 characters"),
        ({"nodePools": [{"name": "a", "labels": {"a..b/c": "d"}}]}, "label"),
        ({"nodePools": [{"name": "a", "labels": {"a" * 254 + "/c": "d"}}]}, "label"),
        ({"nodePools": [{"name": "a", "taints": [{"key": "a-.b/c", "effect": "NoSchedule"}]}]}, "key"),
        ({"power": "Off"}, "Stopped"),
        ({"extraArgs": {"apiServer": {"--v": "4"}}}, "dashes"),
        ({"featureGates": {"a=b,c": True}}, "gate"),
        ({"nodePools": [{"name": "a"}, {"name": "a"}]}, "(?i)duplicate"),
        ({"nodePools": [{"name": "a", "replicas": 1, "maxReplicas": 2}]}, "either"),
        ({"nodePools": [{"name": "a", "minReplicas": 3, "maxReplicas": 2}]}, "at least as large"),
        ({"nodePools": [{"name": "a", "labels": {"a b": "c"}}]}, "label"),
        ({"nodePools": [{"name": "a", "replicas": 60}, {"name": "b", "maxReplicas": 60}]}, "at most 100"),
    ],
)
def test_a_bad_spec_is_refused_in_plain_words(cluster, spec, complaint):
    with pytest.raises(ApiError, match=complaint):
        cluster.apply(spec)


def test_kubectl_takes_yaml_as_people_write_it_or_says_what_is_wrong(rig, namespace):
    good = ['kubernetesVersion: "1.34"', "kubernetesVersion: v1.34", "kubernetesVersion: 1.34.3"]
    good += ["extraArgs: {etcd: {}}, trustedCAs: []", "trustedCAs: ['# EXAMPLE PRIVATE LIMITED']"]
    bad = {
        "kubernetesVersion: 1.30": "spec.kubernetesVersion in body must be of type string",
        "controlPlane: {memory: 8}": "8 gibibytes is 8Gi",
        "controlPlane: {cpu: 2}": 'unknown field "spec.controlPlane.cpu"',
        "power: off": "spec.power in body must be of type string",
    }
    text = "".join("---\n" + WRITTEN.format(f"c{at}", spec) for at, spec in enumerate([*good, *bad]))
    done = rig.kubectl("apply", "--dry-run=server", "-n", namespace, "-f-", input=text, check=False)
    assert done.stdout.count("created") == len(good), done.stderr
    assert [complaint for complaint in bad.values() if complaint not in done.stderr] == []


def test_kubectl_warns_of_an_annotation_that_does_nothing_on_another_kind(rig):
    notes = {"misspelt": "lots: 'true'", "unreadable": "lost: 'yes'", "right": "lost: 'false'"}
    text = "".join(
        "---\n{apiVersion: boatyard.dev/v1alpha1, kind: Host, spec: {driver: sim},"
        f" metadata: {{name: {name}, annotations: {{boatyard.dev/{note}}}}}}}\n"
        for name, note in notes.items()
    )
    warnings = eventually(lambda: rig.kubectl("apply", "--dry-run=server", "-f-", input=text).stderr)
    assert re.findall(r"boatyard.dev/(\w+) does nothing on this Host", warnings) == ["lots", "lost"]


def test_the_largest_flags_reach_the_claims_as_the_text_that_they_are(cluster):
    awkward = "a \"b\" 'c', $(id) `id` <x>\nnext: y".ljust(4096, "<")
    components = ("apiServer", "controllerManager", "scheduler", "etcd", "kubelet", "kubeProxy")
    flags = dict.fromkeys(components, dict.fromkeys("abcd", awkward))
    (claim,) = cluster.apply({"extraArgs": flags}, wake=awkward[:1024]).ready().claims()
    assert claim["status"]["settings"]["extraArgs"] == flags
    assert cluster.status["schedule"]["seen"]["wake"]["value"] == awkward[:1024]


@pytest.mark.parametrize("memory", ["4Gi", "4096Mi", "4G", "4.5Gi", 4 * 2**30, "4e9"])
def test_memory_is_taken_in_any_spelling_that_kubernetes_takes(cluster, memory):
    (claim,) = cluster.apply({"controlPlane": {"memory": memory}}).ready().claims()
    assert 4e9 <= claim["status"]["size"]["memory"] <= 4.5 * 2**30


def test_what_cannot_be_done_to_a_live_cluster_is_refused(cluster):
    cluster.apply({"kubernetesVersion": "1.32.3", "nodePools": [{"name": "a", "disk": "20G"}]}).ready()
    for change, complaint in [
        ({"kubernetesVersion": "1.31"}, "downgrade from 1.32.3"),
        ({"kubernetesVersion": "v1.32.1"}, "downgrade"),
        ({"kubernetesVersion": "1.34"}, "one minor version at a time"),
        ({"controlPlane": {"disk": "10Gi"}}, "cannot shrink; this one has 20Gi"),
        ({"nodePools": [{"name": "a", "disk": "19073Mi"}]}, "cannot shrink"),
        ({"controlPlane": {"disk": "1e999999999"}}, "not a quantity"),
        ({"nodePools": [{"name": "a", "disk": "1e-999999999"}]}, "not a quantity"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            cluster.change(**change)
    # A disk of 20G was rounded up to 19074Mi, and to leave it as it is does not shrink it.
    cluster.change(power="Paused").ready("Paused")


def test_a_protected_cluster_cannot_be_deleted(rig, cluster):
    cluster.apply(protect="true").ready()
    with pytest.raises(ApiError, match="protected"):
        rig.delete(kinds.CLUSTER, "dev", cluster.namespace)
    cluster.annotate(protect=None).delete()


def test_kubectl_explains_a_field(rig):
    assert "1700Mi" in rig.kubectl("explain", "clusters.spec.controlPlane.memory").stdout
