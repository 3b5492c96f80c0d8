"""What befalls a cluster in a long life, and only a real guest can show."""

import shlex
import time
from datetime import timedelta

import pytest

from boatyard.api.stock import Secret
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.kube import kinds
from tests.e2e import workloads
from tests.e2e.real import RealCluster
from tests.rig import eventually

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(900)]
TEXT = "a \"b\" 'c', $(HOME) ${HOME} `id` %n \\n <x>\nnext: y"
FLAGS = {"controllerManager": {"cluster-name": TEXT}, "kubelet": {"volume-plugin-dir": f"/var/lib/{TEXT}"}}


@pytest.fixture(scope="module")
def cluster(rig):
    cluster = RealCluster(rig).apply({"extraArgs": FLAGS}).ready().load_busybox()
    cluster.deploy(workloads.server("web"))
    cluster.serves("web", "web")
    return cluster


def set_status(cluster, **status):
    cluster.rig.patch(kinds.NODE_CLAIM, "dev-0", "default", {"status": status}, subresource="status")


def test_awkward_text_in_a_flag_reaches_its_program_as_it_is(cluster):
    def flags(program):
        return cluster.ssh(f"cat /proc/$(busybox pidof {program})/cmdline").split("\0")

    assert f"--cluster-name={TEXT}" in flags("kube-controller-manager")
    assert f"--volume-plugin-dir=/var/lib/{TEXT}" in flags("kubelet")


def test_the_clock_is_set_after_the_host_has_slept_though_bashrc_prints(cluster):
    def behind():
        return time.time() - int(cluster.ssh("date +%s").split()[-1])

    # Within the hour by which certificates are backdated, as the guest has been running all along.
    cluster.ssh("echo 'echo Welcome!' >/root/.bashrc; date --set '-30 minutes'")
    assert behind() > 1500
    this_run = cluster.claims()[0]["status"]["run"].rpartition("-")[0]
    set_status(cluster, run=f"{this_run}-86400")
    eventually(lambda: abs(behind()) < 10, 120, every=1)
    cluster.ssh("rm /root/.bashrc")
    cluster.ready().serves("web", "web")


def test_the_control_planes_deleted_node_is_registered_again(cluster):
    cluster.kubectl("delete", "node", "control-plane")
    cluster.await_event("NodeDeleted")
    eventually(lambda: cluster.get("nodes")["items"], 300, every=1)
    cluster.ready(nodes="1/1").serves("web", "web")


def test_a_cluster_whose_certificates_expired_while_it_slept_starts(rig, cluster):
    identity = cluster.status["identity"]
    secret = Secret.model_validate(rig.get(kinds.SECRET, f"keys-{identity}", "boatyard-system"))
    authority, past = ClusterKeys.from_files(identity, secret.files).ca, timedelta(minutes=-30)
    api = authority.issue("kube-apiserver", serves=[identity], lifetime=past)
    kubelet = authority.issue("system:node:control-plane", groups=["system:nodes"], lifetime=past)
    expired = {
        "/etc/kubernetes/pki/apiserver.key": api.key,
        "/etc/kubernetes/pki/apiserver.crt": api.certificate,
        "/var/lib/kubelet/pki/kubelet-client-current.pem": kubelet.certificate + kubelet.key,
    }
    script = "".join(f"printf %s {shlex.quote(text)} >{path}\n" for path, text in expired.items())
    rig.boatyard("ssh", "-p", cluster.name, "--", "bash", input=script)
    eventually(lambda: "expired" in cluster.kubectl("get", "nodes", check=False).stderr, 120, every=1)
    cluster.change(power="Stopped").ready("Stopped")
    set_status(cluster, certificatesExpire=api.expires.isoformat())
    cluster.change(power="Running").await_event("CertificatesRenewed")
    cluster.ready().serves("web", "web")
