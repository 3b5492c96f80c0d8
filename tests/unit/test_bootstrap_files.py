"""What a node is sent. That Kubernetes runs on it is shown by the tests that boot a VM."""

import configparser
import json
import shlex
import subprocess
import tarfile
from dataclasses import replace

import pytest
import yaml
from cryptography import x509

from boatyard.api.nodeclaim import MAX_INDEX
from boatyard.bootstrap import bundles, kubelet, network, published
from boatyard.bootstrap.files import Link, archive, guest_file, to_yaml
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Guest, NodePlan, Peer, Release, Settings

KEYS = ClusterKeys.generate("c-test")
PROGRAMS = ["etcd", "coredns", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"]
IMAGE = {
    "kubernetesVersion": "1.34.3",
    "imageRepository": "boatyard.local",
    "images": {name: f"boatyard.local/{name}:1" for name in PROGRAMS},
}
AWKWARD = "a \"b\" 'c', $(HOME) `id` \\n <x>\nnext: y"


def plan(index=0, **settings):
    return NodePlan(
        guest=Guest(None, f"m-{index}"),
        name=f"node-{index}",
        index=index,
        provider_id=f"boatyard://local/m-{index}",
        release=Release(version="1.34.3", image="0"),
        settings=Settings(**settings),
    )


def command(node, program):
    manifest = bundles.settings(KEYS, node, IMAGE)[f"/etc/kubernetes/manifests/{program}.yaml"]
    return yaml.safe_load(manifest)["spec"]["containers"][0]["command"]


def test_a_worker_is_sent_no_key_of_the_cluster():
    node = plan(1)
    files = bundles.identity(KEYS, node) | bundles.fixed(KEYS, node, []) | bundles.settings(KEYS, node, IMAGE)
    sent = "".join(text for text in files.values() if isinstance(text, str))
    assert KEYS.ca.certificate in sent
    for secret in (
        KEYS.ca.key,
        KEYS.etcd_ca.key,
        KEYS.front_proxy_ca.key,
        KEYS.service_account,
        KEYS.network,
    ):
        assert secret not in sent
    assert "/etc/kubernetes/admin.conf" not in files


def test_the_api_certificate_names_the_identity_the_node_and_the_service():
    pem = bundles.identity(KEYS, plan())["/etc/kubernetes/pki/apiserver.crt"]
    extensions = x509.load_pem_x509_certificate(pem.encode()).extensions
    names = {
        str(name.value) for name in extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    }
    assert {"c-test", "10.243.0.1", "10.96.0.1", "kubernetes.default.svc"} <= names


@pytest.mark.parametrize("program", ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"])
def test_every_file_that_a_flag_names_is_sent_and_mounted(program):
    manifest = bundles.settings(KEYS, plan(), IMAGE)[f"/etc/kubernetes/manifests/{program}.yaml"]
    container = yaml.safe_load(manifest)["spec"]["containers"][0]
    named = [flag.split("=")[1] for flag in container["command"] if "=/etc/" in flag]
    assert named
    assert set(named) <= bundles.identity(KEYS, plan()).keys()
    mounts = tuple(mount["mountPath"] for mount in container["volumeMounts"])
    assert all(path.startswith(mounts) for path in named)


def test_a_users_flag_replaces_boatyards_and_stays_text():
    flags = command(plan(extra_args={"scheduler": {"leader-elect": "true", "x": AWKWARD}}), "kube-scheduler")
    assert [flag for flag in flags if "leader-elect" in flag] == ["--leader-elect=true"]
    assert "--x=" + AWKWARD.replace("$", "$$") in flags


@pytest.mark.parametrize("index", [0, 1])
def test_the_file_that_lets_the_kubelet_start_comes_last(index):
    assert list(bundles.settings(KEYS, plan(index), IMAGE))[-1] == "/var/lib/kubelet/config.yaml"


@pytest.mark.parametrize(
    "flags", [{"etcd": {"listen-client-urls": "https://0.0.0.0:2379"}}, {"apiServer": {"etcd-cafile": "/x"}}]
)
def test_a_users_own_way_to_etcd_brings_back_kubeadms_for_the_rest(flags):
    assert "--etcd-certfile=" in command(plan(), "kube-apiserver")
    line = " ".join(command(plan(extra_args=flags), "kube-apiserver"))
    assert "--etcd-servers=https://127.0.0.1:2379" in line
    assert "--etcd-certfile=/etc/" in line


def test_feature_gates_reach_everything_but_etcd():
    node = plan(feature_gates={"B": False, "A": True}, extra_args={"apiServer": {"feature-gates": "C=true"}})
    files = bundles.settings(KEYS, node, IMAGE)
    assert "--feature-gates=A=true,B=false,C=true" in command(node, "kube-apiserver")
    assert "--feature-gates=A=true,B=false" in command(node, "kube-scheduler")
    assert "--feature-gates=A=true,B=false" in files["/etc/default/kubelet"]
    proxy = next(each for each in json.loads(files[bundles.PUBLISHED]) if each["kind"] == "DaemonSet")
    assert "--feature-gates=A=true,B=false" in proxy["spec"]["template"]["spec"]["containers"][0]["command"]
    assert not any("feature-gates" in flag for flag in command(node, "etcd"))


def test_the_uploaded_kubeadm_config_has_the_users_flags():
    settings = Settings(extra_args={"etcd": {"quota-backend-bytes": "1e9"}})
    etcd = published.cluster_configuration(KEYS, settings, IMAGE)["etcd"]["local"]
    assert {"name": "quota-backend-bytes", "value": "1e9"} in etcd["extraArgs"]


@pytest.mark.parametrize("text", ["y", "N", "1e3", "0o7", "no", "~", "", AWKWARD])
def test_text_that_go_would_read_as_another_type_is_quoted(text):
    written = to_yaml({"value": text})
    assert written[len("value: ")] in "\"'"
    assert yaml.safe_load(written) == {"value": text}


def test_a_kubelet_flag_stays_one_word_of_text_as_a_shell_would_read_it():
    files = kubelet.kubelet_files(plan(extra_args={"kubelet": {"x": AWKWARD}}))
    script = files["/etc/default/kubelet"] + 'printf %s "$KUBELET_EXTRA_ARGS"'
    assert shlex.split(subprocess.check_output(["bash", "-c", script], text=True))[-1] == f"--x={AWKWARD}"


def test_only_a_control_plane_gets_etcd_data_and_the_stock_roles_only_if_they_fit():
    nodes = plan(1), plan(), plan(feature_gates={"A": True})
    assert list(map(bundles.etcd_data, nodes)) == ["none", "stock", "empty"]


def test_the_fingerprint_changes_only_with_what_the_node_runs():
    api_flag = {"extra_args": {"apiServer": {"v": "2"}}}
    assert bundles.fingerprint(plan(1), "1.34.3") == bundles.fingerprint(plan(1, **api_flag), "1.34.3")
    assert bundles.fingerprint(plan(0), "1.34.3") != bundles.fingerprint(plan(0, **api_flag), "1.34.3")
    assert bundles.fingerprint(plan(1), "1.34.3") != bundles.fingerprint(plan(1), "1.33.4")
    assert bundles.fingerprint(plan(1), "1.34.3") != bundles.fingerprint(plan(1, host_ports=[80]), "1.34.3")


def mesh(keys, node, peer):
    config = configparser.ConfigParser()
    config.read_string(network.peer_files(keys, node, [peer])["/etc/boatyard/wg0.conf"])
    return config


def test_a_peer_may_send_only_from_its_own_address_and_pod_range():
    peer = Peer(machine_id="m-7", index=7, endpoint="10.0.2.2:4000")
    assert mesh(KEYS, plan(), peer)["Peer"]["AllowedIPs"] == "10.243.0.8/32, 10.244.7.0/24"


def test_mesh_keys_differ_by_machine_and_by_cluster():
    peer = Peer(machine_id="m-7", index=7, endpoint="")
    other = replace(KEYS, network="other")
    configs = [mesh(KEYS, plan(0), peer), mesh(KEYS, plan(1), peer), mesh(other, plan(0), peer)]
    assert len({config["Interface"]["PrivateKey"] for config in configs}) == 3
    assert (
        configs[0]["Peer"]["PublicKey"] == configs[1]["Peer"]["PublicKey"] != configs[2]["Peer"]["PublicKey"]
    )


def test_the_last_claim_has_an_address_and_a_pod_range():
    assert network.address(MAX_INDEX) in network.NODES
    assert network.pod_range(MAX_INDEX).subnet_of(network.PODS)


def test_a_host_port_is_opened_and_becomes_a_registry():
    files = network.host_access_files([5000])
    assert "10.0.2.2 tcp dport 5000 accept" in files["/etc/boatyard/firewall.nft"]
    assert "http://10.0.2.2:5000" in files["/etc/containerd/certs.d/localhost:5000/hosts.toml"]
    assert "10.0.2.2 tcp" not in network.host_access_files([])["/etc/boatyard/firewall.nft"]


def test_archived_files_are_private_to_root():
    with tarfile.open(fileobj=archive({"group": {"/etc/key": "é", "/etc/link": Link("/etc/key")}})) as tar:
        key = tar.getmember("group/etc/key")
        assert (key.mode, key.uid, tar.extractfile(key).read().decode()) == (0o600, 0, "é")
        assert tar.getmember("group/etc/link").linkname == "/etc/key"


def test_no_two_published_objects_have_one_name():
    objects = published.initial_objects(KEYS, IMAGE) + published.settings_objects(KEYS, Settings(), IMAGE)
    names = [(each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]) for each in objects]
    assert len(names) == len(set(names))
    assert "PRIVATE KEY" not in json.dumps(objects)


@pytest.mark.parametrize("name", ["node.sh", "change.sh", "pulls.sh", "gate.sh", "calm.sh", "volumes.sh"])
def test_guest_scripts_parse(name):
    assert subprocess.run(["bash", "-n"], input=guest_file(name), text=True).returncode == 0
