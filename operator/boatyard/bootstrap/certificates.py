"""A node's keys, certificates and kubeconfigs, where kubeadm would put them."""

from collections.abc import Sequence
from ipaddress import IPv4Address

from boatyard import pki
from boatyard.bootstrap import network
from boatyard.bootstrap.files import Files, Link, to_yaml
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import NodePlan
from boatyard.kube.kinds import Object
from boatyard.kube.kubeconfig import kubeconfig_for

PKI = "/etc/kubernetes/pki"
SERVING = "/etc/kubernetes/serving"
"""Certificates that these programs would otherwise make for themselves, with slow RSA keys."""
KUBELET_PKI = "/var/lib/kubelet/pki"
KUBELET_CLIENT = f"{KUBELET_PKI}/kubelet-client-current.pem"
LOOPBACK: Sequence[str | IPv4Address] = ("localhost", IPv4Address("127.0.0.1"))


def node_files(keys: ClusterKeys, node: NodePlan) -> Files:
    """What every node has, joined or not. It holds no authority's key."""
    serves: list[str | IPv4Address] = [node.name, network.address(node.index)]
    volumes = keys.ca.issue(f"boatyard:volumes:{node.name}", groups=["boatyard:volumes"])
    return {
        f"{PKI}/ca.crt": keys.ca.certificate,
        **_pair(f"{KUBELET_PKI}/kubelet", keys.ca.issue(node.name, serves=serves, client=False)),
        "/etc/boatyard/volumes.pem": volumes.certificate + volumes.key,
    }


def kubelet_client_files(keys: ClusterKeys, node: NodePlan) -> Files:
    client = keys.ca.issue(f"system:node:{node.name}", groups=["system:nodes"])
    issued = f"{KUBELET_PKI}/kubelet-client-boatyard.pem"
    user = {"client-certificate": KUBELET_CLIENT, "client-key": KUBELET_CLIENT}
    return {
        issued: client.certificate + client.key,
        KUBELET_CLIENT: Link(issued),  # the kubelet can only rotate a link
        "/etc/kubernetes/kubelet.conf": kubeconfig_with(keys, user),
    }


def control_plane_files(keys: ClusterKeys, node: NodePlan) -> Files:
    etcd_names = [node.name, network.CONTROL_PLANE, *LOOPBACK]
    api_names = [keys.identity, *etcd_names, network.API_SERVICE, "kubernetes"] + [
        f"kubernetes.default{suffix}" for suffix in ("", ".svc", ".svc.cluster.local")
    ]
    admins = ["kubeadm:cluster-admins"]
    pairs = {
        "ca": keys.ca,
        "apiserver": keys.ca.issue("kube-apiserver", serves=api_names, client=False),
        "apiserver-kubelet-client": keys.ca.issue("kube-apiserver-kubelet-client", groups=admins),
        "apiserver-etcd-client": keys.etcd_ca.issue("kube-apiserver-etcd-client"),
        "front-proxy-ca": keys.front_proxy_ca,
        "front-proxy-client": keys.front_proxy_ca.issue("front-proxy-client"),
        "etcd/ca": keys.etcd_ca,
        "etcd/server": keys.etcd_ca.issue(node.name, serves=etcd_names),
        "etcd/peer": keys.etcd_ca.issue(node.name, serves=etcd_names),
        "etcd/healthcheck-client": keys.etcd_ca.issue("kube-etcd-healthcheck-client"),
    }
    files: Files = {
        f"{PKI}/sa.key": keys.service_account,
        f"{PKI}/sa.pub": pki.public_half(keys.service_account),
        **_kubeconfig(keys, "admin", "kubernetes-admin", admins),
        **_kubeconfig(keys, "super-admin", "kubernetes-super-admin", ["system:masters"]),
    }
    for name, pair in pairs.items():
        files |= _pair(f"{PKI}/{name}", pair)
    for name in ("controller-manager", "scheduler"):
        files |= _kubeconfig(keys, name, f"system:kube-{name}")
        serving = keys.ca.issue(f"kube-{name}", serves=LOOPBACK, client=False)
        files |= _pair(f"{SERVING}/kube-{name}/tls", serving)
    return files


def kubeconfig_with(keys: ClusterKeys, user: Object) -> str:
    config = kubeconfig_for("kubernetes", f"https://{network.API_ENDPOINT}", keys.ca.certificate, "", "")
    config["users"][0]["user"] = user
    return to_yaml(config)


def _kubeconfig(keys: ClusterKeys, file: str, user: str, groups: Sequence[str] = ()) -> Files:
    client = keys.ca.issue(user, groups=groups)
    server = f"https://{network.API_ENDPOINT}"
    config = kubeconfig_for("kubernetes", server, keys.ca.certificate, client.certificate, client.key)
    return {f"/etc/kubernetes/{file}.conf": to_yaml(config)}


def _pair(stem: str, pair: pki.KeyPair) -> Files:
    return {f"{stem}.crt": pair.certificate, f"{stem}.key": pair.key}
