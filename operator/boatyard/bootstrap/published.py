"""What `kubeadm init` leaves in a cluster's API, and the add-ons. The host writes it all."""

from collections.abc import Sequence
from string import Template

import yaml

from boatyard import paths
from boatyard.bootstrap import components, kubelet, network
from boatyard.bootstrap.certificates import PKI, kubeconfig_with
from boatyard.bootstrap.components import Component
from boatyard.bootstrap.files import to_yaml
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.bootstrap.protocol import Settings
from boatyard.bootstrap.static_pods import BEYOND_KUBEADM, MOUNTS
from boatyard.bootstrap.together import together
from boatyard.kube.client import Client, Conflict
from boatyard.kube.kinds import Object
from boatyard_drivers.protocol import API_PORT

CONNECTIONS = 3
"""More would spend longer on handshakes than they save."""


def initial_objects(keys: ClusterKeys, image: Object) -> list[Object]:
    """Made once. After that they are the cluster owner's to edit."""
    public = yaml.safe_load(kubeconfig_with(keys, {}))
    info = {"apiVersion": "v1", "kind": "Config", "clusters": [public["clusters"][0] | {"name": ""}]}
    return [
        *_addon("coredns", image),
        *_addon("kubeadm", image),
        *_addon("volumes", image),
        _config_map("cluster-info", {"kubeconfig": to_yaml(info)}, "kube-public"),
        _config_map("kube-root-ca.crt", {"ca.crt": keys.ca.certificate}),
        _config_map("kubelet-config", {"kubelet": to_yaml(kubelet.CONFIGURATION)}),
    ]


def settings_objects(keys: ClusterKeys, settings: Settings, image: Object) -> list[Object]:
    """Kept in step with the cluster's settings and version."""
    *access, proxy = _addon("kube-proxy", image)
    container = proxy["spec"]["template"]["spec"]["containers"][0]
    container["command"] = components.KUBE_PROXY.command(settings, {"hostname-override": "$(NODE_NAME)"})
    container["env"] += components.KUBE_PROXY.variables()
    configuration = to_yaml(cluster_configuration(keys, settings, image))
    return [
        *access,
        proxy,
        *_addon("kube-dns", image),
        _config_map("kubeadm-config", {"ClusterConfiguration": configuration}),
    ]


def cluster_configuration(keys: ClusterKeys, settings: Settings, image: Object) -> Object:
    """From this, kubeadm would give the control plane the flags that it has."""

    def described(component: Component) -> Object:
        flags = component.extra_flags(settings).items()
        extra: Object = {
            "extraArgs": [{"name": name, "value": components.literal(value)} for name, value in flags],
            "extraEnvs": component.variables(),
        }
        volumes = [
            {"name": name, "hostPath": path, "mountPath": path, "readOnly": True}
            for name, path in MOUNTS[component.program].items()
            if name in BEYOND_KUBEADM
        ]
        return extra | {"extraVolumes": volumes} if volumes else extra

    etcd_tag = image["images"]["etcd"].rpartition(":")[2]
    return {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "ClusterConfiguration",
        "clusterName": "kubernetes",
        "kubernetesVersion": f"v{image['kubernetesVersion']}",
        "imageRepository": image["imageRepository"],
        "controlPlaneEndpoint": network.API_ENDPOINT,
        "certificatesDir": PKI,
        "encryptionAlgorithm": "ECDSA-P256",
        "networking": {
            "dnsDomain": "cluster.local",
            "podSubnet": str(network.PODS),
            "serviceSubnet": str(network.SERVICES),
        },
        "etcd": {
            "local": described(components.ETCD) | {"dataDir": components.ETCD_DATA, "imageTag": etcd_tag}
        },
        "apiServer": described(components.API_SERVER)
        | {"certSANs": [keys.identity, "localhost", "127.0.0.1"]},
        "controllerManager": described(components.CONTROLLER_MANAGER),
        "scheduler": described(components.SCHEDULER),
        # Both run, but as Boatyard's add-ons: kubeadm's own would not work with these images.
        "dns": {"disabled": True},
        "proxy": {"disabled": True},
    }


async def publish(client: Client, *, create: Sequence[Object] = (), apply: Sequence[Object] = ()) -> None:
    queue = iter([*((each, True) for each in apply), *((each, False) for each in create)])

    async def send() -> None:
        for body, overwrite in queue:
            try:
                await (client.apply(body) if overwrite else client.create(body))
            except Conflict:
                continue

    await together(*(send() for _ in range(CONNECTIONS)))


def _addon(name: str, image: Object) -> list[Object]:
    text = Template((paths.shipped("manifests") / "addons" / f"{name}.yaml").read_text()).substitute(
        api_address=network.CONTROL_PLANE,
        api_port=API_PORT,
        dns_address=network.DNS_SERVICE,
        image=image["images"].get(name),
    )
    return list(yaml.safe_load_all(text))


def _config_map(name: str, data: Object, namespace: str = "kube-system") -> Object:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
