"""The flags of Kubernetes' programs: kubeadm's, then Boatyard's tuning, then the user's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from boatyard.bootstrap import network
from boatyard.bootstrap.certificates import PKI, SERVING
from boatyard.bootstrap.protocol import Settings
from boatyard_drivers.protocol import API_PORT

ETCD_URL = f"https://{network.CONTROL_PLANE}:2379"
ETCD_PEER_URL = f"https://{network.CONTROL_PLANE}:2380"
ETCD_DATA = "/var/lib/etcd"
ETCD_SOCKET = f"unix://{ETCD_DATA}/client.sock"
"""In a directory that only root can enter. Over TLS, the API server would start with 130 handshakes."""
ETCD_CLIENT_URLS = f"https://127.0.0.1:2379,{ETCD_URL}"
GO_RUNTIME = {"GOGC": "400", "GOMAXPROCS": "1"}
"""Fewer collections, and no threads spinning in search of work: both are dear under emulation."""


@dataclass(frozen=True, kw_only=True)
class Component:
    program: str
    key: str
    """Its name in `Settings.extra_args`."""
    health: str
    stock: Mapping[str, str] = field(default_factory=dict)
    tuning: Mapping[str, str] = field(default_factory=dict)
    by_socket: Mapping[str, str] = field(default_factory=dict)
    """Its part in reaching etcd through ETCD_SOCKET."""
    environment: Mapping[str, str] = field(default_factory=GO_RUNTIME.copy)

    def extra_flags(self, settings: Settings) -> dict[str, str]:
        """What goes beyond kubeadm's flags."""
        socket = self.by_socket if _uses_socket(settings) else {}
        flags = {**self.tuning, **socket, **settings.extra_args.get(self.key, {})}
        if settings.feature_gates and self is not ETCD:
            gates = [f"{name}={str(on).lower()}" for name, on in sorted(settings.feature_gates.items())]
            flags["feature-gates"] = ",".join(filter(None, [*gates, flags.get("feature-gates")]))
        return flags

    def command(self, settings: Settings, own: Mapping[str, str]) -> list[str]:
        """For a container. `own` flags may use $(VARIABLES); the user's are plain text."""
        extra = {name: literal(value) for name, value in self.extra_flags(settings).items()}
        flags = {**self.stock, **own, **extra}
        return [self.program, *(f"--{name}={value}" for name, value in sorted(flags.items()))]

    def variables(self) -> list[dict[str, str]]:
        return [{"name": name, "value": value} for name, value in self.environment.items()]


def _uses_socket(settings: Settings) -> bool:
    """A user who sets one of these flags expects kubeadm's values for the rest."""
    return all(
        each.by_socket.keys().isdisjoint(settings.extra_args.get(each.key, {})) for each in (ETCD, API_SERVER)
    )


def literal(value: str) -> str:
    """Keeps the kubelet from expanding $(NAME)."""
    return value.replace("$", "$$")


def _controller_flags(name: str) -> dict[str, str]:
    kubeconfigs = ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig")
    return {"bind-address": "127.0.0.1", **dict.fromkeys(kubeconfigs, f"/etc/kubernetes/{name}.conf")}


def _controller_tuning(name: str) -> dict[str, str]:
    return {
        "leader-elect": "false",  # there is one of each, and a lost lease would kill it after a pause
        "tls-cert-file": f"{SERVING}/kube-{name}/tls.crt",
        "tls-private-key-file": f"{SERVING}/kube-{name}/tls.key",
    }


ETCD = Component(
    program="etcd",
    key="etcd",
    health="http://127.0.0.1:2381/health",
    stock={
        "advertise-client-urls": ETCD_URL,
        "cert-file": f"{PKI}/etcd/server.crt",
        "client-cert-auth": "true",
        "data-dir": ETCD_DATA,
        "initial-advertise-peer-urls": ETCD_PEER_URL,
        "key-file": f"{PKI}/etcd/server.key",
        "listen-client-urls": ETCD_CLIENT_URLS,
        "listen-metrics-urls": "http://127.0.0.1:2381",
        "listen-peer-urls": ETCD_PEER_URL,
        "peer-cert-file": f"{PKI}/etcd/peer.crt",
        "peer-client-cert-auth": "true",
        "peer-key-file": f"{PKI}/etcd/peer.key",
        "peer-trusted-ca-file": f"{PKI}/etcd/ca.crt",
        "snapshot-count": "10000",
        "trusted-ca-file": f"{PKI}/etcd/ca.crt",
    },
    tuning={"log-level": "error"},  # under emulation it would warn of nearly every request as slow
    by_socket={"listen-client-urls": f"{ETCD_CLIENT_URLS},{ETCD_SOCKET}"},
)
API_SERVER = Component(
    program="kube-apiserver",
    key="apiServer",
    health=f"https://127.0.0.1:{API_PORT}/readyz",
    stock={
        "advertise-address": str(network.CONTROL_PLANE),
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "client-ca-file": f"{PKI}/ca.crt",
        "enable-admission-plugins": "NodeRestriction",
        "enable-bootstrap-token-auth": "true",
        "etcd-cafile": f"{PKI}/etcd/ca.crt",
        "etcd-certfile": f"{PKI}/apiserver-etcd-client.crt",
        "etcd-keyfile": f"{PKI}/apiserver-etcd-client.key",
        "etcd-servers": "https://127.0.0.1:2379",
        "kubelet-client-certificate": f"{PKI}/apiserver-kubelet-client.crt",
        "kubelet-client-key": f"{PKI}/apiserver-kubelet-client.key",
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "proxy-client-cert-file": f"{PKI}/front-proxy-client.crt",
        "proxy-client-key-file": f"{PKI}/front-proxy-client.key",
        "requestheader-allowed-names": "front-proxy-client",
        "requestheader-client-ca-file": f"{PKI}/front-proxy-ca.crt",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-username-headers": "X-Remote-User",
        "secure-port": str(API_PORT),
        "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
        "service-account-key-file": f"{PKI}/sa.pub",
        "service-account-signing-key-file": f"{PKI}/sa.key",
        "service-cluster-ip-range": str(network.SERVICES),
        "tls-cert-file": f"{PKI}/apiserver.crt",
        "tls-private-key-file": f"{PKI}/apiserver.key",
    },
    by_socket={"etcd-servers": ETCD_SOCKET, "etcd-cafile": "", "etcd-certfile": "", "etcd-keyfile": ""},
    environment=GO_RUNTIME | {"GOGC": "250"},
)
CONTROLLER_MANAGER = Component(
    program="kube-controller-manager",
    key="controllerManager",
    health="https://127.0.0.1:10257/healthz",
    stock={
        **_controller_flags("controller-manager"),
        "allocate-node-cidrs": "true",
        "client-ca-file": f"{PKI}/ca.crt",
        "cluster-cidr": str(network.PODS),
        "cluster-name": "kubernetes",
        "cluster-signing-cert-file": f"{PKI}/ca.crt",
        "cluster-signing-key-file": f"{PKI}/ca.key",
        "controllers": "*,bootstrapsigner,tokencleaner",
        "requestheader-client-ca-file": f"{PKI}/front-proxy-ca.crt",
        "root-ca-file": f"{PKI}/ca.crt",
        "service-account-private-key-file": f"{PKI}/sa.key",
        "service-cluster-ip-range": str(network.SERVICES),
        "use-service-account-credentials": "true",
    },
    tuning={**_controller_tuning("controller-manager"), "kube-api-qps": "200", "kube-api-burst": "300"},
)
SCHEDULER = Component(
    program="kube-scheduler",
    key="scheduler",
    health="https://127.0.0.1:10259/livez",
    stock=_controller_flags("scheduler"),
    tuning=_controller_tuning("scheduler"),
)
KUBELET = Component(
    program="kubelet",
    key="kubelet",
    health="http://127.0.0.1:10248/healthz",
    tuning={"housekeeping-interval": "30s"},
    environment={"GOGC": "400"},
)
KUBE_PROXY = Component(
    program="kube-proxy",
    key="kubeProxy",
    health="http://127.0.0.1:10256/livez",
    stock={"cluster-cidr": str(network.PODS), "nodeport-addresses": "0.0.0.0/0", "proxy-mode": "nftables"},
    tuning={"conntrack-max-per-core": "0"},  # the limit is the whole kernel's, and no container may set it
)
CONTROL_PLANE = (ETCD, API_SERVER, CONTROLLER_MANAGER, SCHEDULER)
