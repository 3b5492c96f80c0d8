"""A cluster's network. Every address follows from a node's index, so none is ever handed out or changes."""

import base64
import hmac
import json
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network
from string import Template
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from boatyard.api import names
from boatyard.bootstrap.files import Files, guest_file, service
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import NodePlan, Peer
from boatyard_drivers.forwards import HOST_ADDRESS
from boatyard_drivers.protocol import API_PORT, MESH_PORT

NODES = IPv4Network("10.243.0.0/24")
PODS = IPv4Network("10.244.0.0/16")
SERVICES = IPv4Network("10.96.0.0/12")
API_SERVICE = SERVICES[1]
DNS_SERVICE = SERVICES[10]
CONTROL_PLANE = NODES[1]
API_ENDPOINT = f"{CONTROL_PLANE}:{API_PORT}"
HOST = HOST_ADDRESS
"""The host's loopback, as a guest sees it."""
MTU = 1420
_USUAL_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


def address(index: int) -> IPv4Address:
    return IPv4Address(names.node_address(index))


def pod_range(index: int) -> IPv4Network:
    return IPv4Network((PODS[index * 256], 24))


def fixed_files(node: NodePlan) -> Files:
    links = [
        f"link add wg0 mtu {MTU} type wireguard",
        f"address add {address(node.index)}/{NODES.prefixlen} dev wg0",
        "link set wg0 up",
        f"route add {PODS} dev wg0",
    ]
    addresses = {
        "type": "host-local",
        "dataDir": "/run/cni-ipam",  # forgotten at a reboot, like the pods that held the addresses
        "ranges": [[{"subnet": str(pod_range(node.index))}]],
        "routes": [{"dst": "0.0.0.0/0"}],
    }
    plugins = [
        {"type": "ptp", "mtu": MTU, "ipam": addresses},
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ]
    cni = {"cniVersion": "1.0.0", "name": "boatyard", "plugins": plugins}
    return {
        "/etc/boatyard/links.ip": "\n".join(links) + "\n",
        "/etc/cni/net.d/10-boatyard.conflist": json.dumps(cni, indent=2),
        **service("boatyard-network", needed_by="kubelet.service.requires"),
    }


def peer_files(keys: ClusterKeys, node: NodePlan, peers: Sequence[Peer]) -> Files:
    private = _mesh_key(keys, node.guest.machine_id).private_bytes_raw()
    lines = ["[Interface]", f"PrivateKey = {_encoded(private)}", f"ListenPort = {MESH_PORT}"]
    for peer in peers:
        public = _mesh_key(keys, peer.machine_id).public_key().public_bytes_raw()
        allowed = f"{address(peer.index)}/32, {pod_range(peer.index)}"
        lines += ["", "[Peer]", f"PublicKey = {_encoded(public)}", f"AllowedIPs = {allowed}"]
        if peer.endpoint:
            lines.append(f"Endpoint = {peer.endpoint}")
    return {"/etc/boatyard/wg0.conf": "\n".join(lines) + "\n"}


def host_access_files(ports: Sequence[int]) -> Files:
    """The firewall, and a registry called `localhost:PORT` for each port that it lets through."""
    firewall = Template(guest_file("firewall.nft")).substitute(
        host_ports="\n    ".join(f"ip daddr {HOST} tcp dport {port:d} accept" for port in ports),
        host=HOST,
        mesh_port=MESH_PORT,
        pods=PODS,
        services=SERVICES,
    )
    files: Files = {"/etc/boatyard/firewall.nft": firewall}
    for port in ports:
        # containerd 1.7 ignores a file that has no host table.
        registry = f'server = "http://{HOST}:{port}"\n[host]\n'
        files[f"/etc/containerd/certs.d/localhost:{port}/hosts.toml"] = registry
    return files


def host_port(url: str) -> int | None:
    """The port of the host's loopback that the URL names, if it does."""
    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "0.0.0.0", HOST):
        return parts.port or _USUAL_PORTS[parts.scheme]
    return None


def _mesh_key(keys: ClusterKeys, machine_id: str) -> X25519PrivateKey:
    secret = hmac.digest(keys.network.encode(), machine_id.encode(), "sha256")
    return X25519PrivateKey.from_private_bytes(secret)


def _encoded(key: bytes) -> str:
    return base64.b64encode(key).decode()
