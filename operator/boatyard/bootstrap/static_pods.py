"""The control plane's pods, with the names, labels and annotations by which kubeadm knows them."""

from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from boatyard.bootstrap import components, network
from boatyard.bootstrap.certificates import PKI, SERVING
from boatyard.bootstrap.components import ETCD_DATA, Component
from boatyard.bootstrap.files import Files, to_yaml
from boatyard.bootstrap.protocol import NodePlan
from boatyard.kube.kinds import Object

SYSTEM_CAS = "/etc/ssl/certs"
MOUNTS = {
    "etcd": {"etcd-data": ETCD_DATA, "etcd-certs": f"{PKI}/etcd"},
    "kube-apiserver": {"k8s-certs": PKI, "ca-certs": SYSTEM_CAS, "etcd-socket": ETCD_DATA},
    "kube-controller-manager": {
        "k8s-certs": PKI,
        "ca-certs": SYSTEM_CAS,
        "kubeconfig": "/etc/kubernetes/controller-manager.conf",
        "serving": f"{SERVING}/kube-controller-manager",
    },
    "kube-scheduler": {
        "kubeconfig": "/etc/kubernetes/scheduler.conf",
        "serving": f"{SERVING}/kube-scheduler",
    },
}
BEYOND_KUBEADM = ("serving", "etcd-socket")
REQUESTS = {
    "etcd": {"cpu": "100m", "memory": "100Mi"},
    "kube-apiserver": {"cpu": "250m"},
    "kube-controller-manager": {"cpu": "200m"},
    "kube-scheduler": {"cpu": "100m"},
}
ANNOTATIONS = {
    "etcd": {"kubeadm.kubernetes.io/etcd.advertise-client-urls": components.ETCD_URL},
    "kube-apiserver": {
        "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": network.API_ENDPOINT
    },
}


def manifest_files(node: NodePlan, images: Mapping[str, str]) -> Files:
    return {
        f"/etc/kubernetes/manifests/{each.program}.yaml": to_yaml(_pod(each, node, images[each.program]))
        for each in components.CONTROL_PLANE
    }


def _pod(component: Component, node: NodePlan, image: str) -> Object:
    name = component.program
    member = {"name": node.name, "initial-cluster": f"{node.name}={components.ETCD_PEER_URL}"}
    container = {
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": component.command(node.settings, member if component is components.ETCD else {}),
        "env": component.variables(),
        "resources": {"requests": REQUESTS[name]},
        "livenessProbe": _probe(urlsplit(component.health.replace("readyz", "livez"))),
        "volumeMounts": [
            {"name": volume, "mountPath": path, "readOnly": volume != "etcd-data"}
            for volume, path in MOUNTS[name].items()
        ],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": "kube-system",
            "labels": {"component": name, "tier": "control-plane"},
            "annotations": ANNOTATIONS.get(name, {}),
        },
        "spec": {
            "containers": [container],
            "hostNetwork": True,
            "priority": 2000001000,
            "priorityClassName": "system-node-critical",
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
            "volumes": [
                {"name": volume, "hostPath": {"path": path}} for volume, path in MOUNTS[name].items()
            ],
        },
    }


def _probe(url: SplitResult) -> Object:
    """Restarts a program that has hung for ten minutes, and never one that is only slow."""
    return {
        "httpGet": {"host": url.hostname, "port": url.port, "path": url.path, "scheme": url.scheme.upper()},
        "initialDelaySeconds": 120,
        "periodSeconds": 60,
        "timeoutSeconds": 30,
        "failureThreshold": 10,
    }
