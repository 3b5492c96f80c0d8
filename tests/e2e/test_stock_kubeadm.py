"""Boatyard does kubeadm's work itself. Stock kubeadm must still be able to carry on from there."""

import pytest

from tests.e2e.real import RealCluster
from tests.rig import eventually

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def cluster(rig):
    cluster = RealCluster(rig).apply({"nodePools": [{"name": "workers", "memory": "1Gi"}]}).ready(nodes="2/2")
    # Or the controller would repair what these tests do by hand.
    cluster.annotate(suspend="true").until(lambda body: body["status"]["phase"] == "Suspended")
    return cluster


def test_the_controllers_adopt_the_first_pods(cluster):
    def owners():
        pods = cluster.get("pods", "-n", "kube-system", "--field-selector=spec.nodeName=control-plane")[
            "items"
        ]
        owned = {pod["metadata"]["name"]: pod["metadata"].get("ownerReferences", [{}])[0] for pod in pods}
        return {name: owner.get("kind") for name, owner in owned.items() if owner.get("kind") != "Node"}

    eventually(lambda: owners() == {"coredns-first": "ReplicaSet", "kube-proxy-first": "DaemonSet"}, every=1)
    assert len(cluster.get("replicasets", "-n", "kube-system")["items"]) == 1


def test_kubeadm_joins_a_node(rig, cluster):
    join = cluster.ssh("kubeadm token create --print-join-command")
    worker = cluster.claims()[1]["status"]["nodeName"]
    on_worker = ("ssh", "-p", cluster.name, "--node", worker, "--")
    rig.boatyard(*on_worker, f"kubeadm reset --force && {join} --node-name by-hand")
    for state in ("create", "condition=Ready"):
        cluster.kubectl("wait", "node/by-hand", f"--for={state}", "--timeout=100s")
    rig.boatyard(*on_worker, "systemctl stop kubelet")


def test_kubeadm_renews_certificates_and_upgrades(cluster):
    cluster.kubectl("delete", "nodes", "-l", "!node-role.kubernetes.io/control-plane")
    fingerprint = "sha256sum /etc/kubernetes/pki/apiserver.crt"
    before = cluster.ssh(fingerprint)
    cluster.ssh("kubeadm certs renew all")
    assert cluster.ssh(fingerprint) != before
    # kubeadm's own check of this allows 15 s, which an emulated node can miss.
    cluster.kubectl("run", "check", "--image=boatyard.local/pause:3.10", "--restart=Never", "--", "-v")
    cluster.kubectl("wait", "pod/check", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=100s")
    upgrade = "kubeadm upgrade apply --yes --ignore-preflight-errors=CreateJob $(kubeadm version -o short)"
    # To the version that it has, which rewrites every manifest and restarts every component all the same.
    assert "SUCCESS" in cluster.ssh(upgrade)
    assert "startupProbe" in cluster.ssh("cat /etc/kubernetes/manifests/kube-apiserver.yaml")
    cluster.kubectl("-n", "kube-system", "rollout", "restart", "deploy/coredns")
    cluster.kubectl("-n", "kube-system", "rollout", "status", "deploy/coredns", "--timeout=100s")
