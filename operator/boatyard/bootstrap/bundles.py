"""Everything that a node is sent, in the groups that the guest's script tells apart."""

import hashlib
import json
from collections.abc import Sequence

from boatyard.bootstrap import certificates, components, kubelet, network, published, static_pods
from boatyard.bootstrap.files import Files, guest_file, service
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import NodePlan, Peer
from boatyard.kube.kinds import Object

PUBLISHED = "/etc/boatyard/published.json"
"""The API objects that go with the node's settings. A rollback brings back the old ones."""


def identity(keys: ClusterKeys, node: NodePlan) -> Files:
    """Unpacked at the first install, and when certificates are renewed."""
    files = certificates.node_files(keys, node) | certificates.kubelet_client_files(keys, node)
    return files if node.index else files | certificates.control_plane_files(keys, node)


def fixed(keys: ClusterKeys, node: NodePlan, peers: Sequence[Peer]) -> Files:
    """Unpacked at every install."""
    volumes = {"NODE": node.name, "API": f"https://{network.API_ENDPOINT}"}
    files: Files = {
        **network.fixed_files(node),
        **network.peer_files(keys, node, peers),
        **service("boatyard-calm"),
        "/etc/boatyard/calm.sh": guest_file("calm.sh"),
        **service("boatyard-volumes"),
        "/etc/boatyard/volumes.sh": guest_file("volumes.sh"),
        "/etc/boatyard/volumes.env": kubelet.environment_file(volumes),
    }
    gate: Files = {**service("boatyard-gate"), "/etc/boatyard/gate.sh": guest_file("gate.sh")}
    return files if node.index else files | gate


def settings(keys: ClusterKeys, node: NodePlan, image: Object) -> Files:
    """All that depends on the settings or the release, and is rolled back together."""
    files = network.host_access_files(node.settings.host_ports)
    files["/etc/boatyard/applied"] = fingerprint(node, image["kubernetesVersion"])
    files[PUBLISHED] = json.dumps(
        [] if node.index else published.settings_objects(keys, node.settings, image)
    )
    if not node.index:
        files |= static_pods.manifest_files(node, image["images"])
    return files | kubelet.kubelet_files(node)


def fingerprint(node: NodePlan, version: str) -> str:
    """Of what the user asked for, not of the files: a newer Boatyard must restart nothing by itself."""
    flags = {key: dict(flags) for key, flags in node.settings.extra_args.items() if flags}
    if node.index:
        flags = {key: flags.get(key, {}) for key in (components.KUBELET.key, components.KUBE_PROXY.key)}
    asked = [version, flags, dict(node.settings.feature_gates), sorted(node.settings.host_ports)]
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


def etcd_data(node: NodePlan) -> str:
    """`stock` if the API server would make, and store as they are, the roles that the image has ready."""
    if node.index:
        return "none"
    flags = node.settings.extra_args
    changed = flags.get(components.API_SERVER.key) or flags.get(components.ETCD.key)
    return "empty" if changed or node.settings.feature_gates else "stock"


def health_checks(node: NodePlan, *more: components.Component) -> list[str]:
    """For `await_health`. The last to start comes first, as a closed port is cheap to poll."""
    checked = (*more, *(() if node.index else reversed(components.CONTROL_PLANE)), components.KUBELET)
    return [f"{each.program}={each.health}" for each in checked]
