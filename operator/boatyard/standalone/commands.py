"""How each program is run."""

import os
import sys
from collections.abc import Mapping

from boatyard import paths
from boatyard.standalone import endpoint, layout
from boatyard.standalone.processes import API_SERVER, CONTROLLER, ETCD, GATEWAY, STOCK_CONTROLLERS, SUPERVISOR

# etcd insists on a port, and makes it part of the socket's name.
ETCD_SOCKET = "etcd-clients:0"
ETCD_CLIENTS = f"unix://{ETCD_SOCKET}"
ETCD_PEERS = "unix://etcd-peers:0"

CONTROLLERS = (
    "garbage-collector-controller",
    "namespace-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
    "clusterrole-aggregation-controller",
    "deployment-controller",
    "replicaset-controller",
    "replicationcontroller-controller",
    "statefulset-controller",
    "daemonset-controller",
    "job-controller",
)

UNCACHED = {
    "": "endpoints limitranges nodes persistentvolumeclaims persistentvolumes podtemplates "
    "replicationcontrollers services",
    ".admissionregistration.k8s.io": "mutatingwebhookconfigurations validatingadmissionpolicies "
    "validatingadmissionpolicybindings validatingwebhookconfigurations",
    ".apiregistration.k8s.io": "apiservices",
    ".apps": "controllerrevisions daemonsets statefulsets",
    ".autoscaling": "horizontalpodautoscalers",
    ".batch": "cronjobs jobs",
    ".certificates.k8s.io": "certificatesigningrequests",
    ".coordination.k8s.io": "leases",
    ".discovery.k8s.io": "endpointslices",
    ".flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
    ".networking.k8s.io": "ingressclasses ingresses ipaddresses networkpolicies servicecidrs",
    ".node.k8s.io": "runtimeclasses",
    ".policy": "poddisruptionbudgets",
    ".rbac.authorization.k8s.io": "clusterrolebindings clusterroles rolebindings roles",
    ".resource.k8s.io": "deviceclasses resourceclaims resourceclaimtemplates resourceslices",
    ".scheduling.k8s.io": "priorityclasses",
    ".storage.k8s.io": "csidrivers csinodes csistoragecapacities storageclasses volumeattachments "
    "volumeattributesclasses",
}
"""Each kind's watch cache wakes once a second. Few clients watch these, so etcd can serve them."""

MODULES = {SUPERVISOR: "boatyard.standalone", GATEWAY: "boatyard.gateway", CONTROLLER: "boatyard.controllers"}


def command(name: str) -> list[str]:
    program = [sys.executable, "-m", MODULES[name]] if name in MODULES else [str(layout.binaries() / name)]
    flags_of = {
        ETCD: _etcd,
        API_SERVER: _api_server,
        STOCK_CONTROLLERS: _stock_controllers,
        CONTROLLER: _controller,
    }
    flags = flags_of[name]() if name in flags_of else {}
    return [*program, *(f"--{flag}={value}" for flag, value in flags.items())]


def environment(name: str) -> Mapping[str, str]:
    if name not in MODULES:
        # Nothing is inherited: no proxy, and no ETCD_* setting meant for another etcd.
        # CPU under load, for less memory all day. The API server gets what 500 MB in all leaves room for.
        return {"GOGC": "40" if name == API_SERVER else "30"}
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(dict.fromkeys([*filter(None, (direct or "").split(",")), "localhost", "127.0.0.1"]))
    return {
        **os.environ,
        "BOATYARD_HOME": str(paths.home()),
        "BOATYARD_CACHE": str(paths.cache()),
        "PYTHONUNBUFFERED": "1",
        "no_proxy": direct,
        "NO_PROXY": direct,
    }


def _controller() -> Mapping[str, object]:
    return {"kubeconfig": layout.own_kubeconfig()}


def _etcd() -> Mapping[str, object]:
    return {
        "data-dir": layout.database().name,
        "listen-client-urls": ETCD_CLIENTS,
        "advertise-client-urls": ETCD_CLIENTS,
        "listen-peer-urls": ETCD_PEERS,
        "initial-advertise-peer-urls": ETCD_PEERS,
        "initial-cluster": f"default={ETCD_PEERS}",
        "enable-grpc-gateway": "false",
        # A lone member still waits out an election before it serves.
        "heartbeat-interval": 100,
        "election-timeout": 500,
        "snapshot-count": 5000,  # this many writes stay in memory
        "logger": "zap",
        "log-level": "warn",
    }


def _api_server() -> Mapping[str, object]:
    # Paths are relative because some flags split at commas, which the home's path may hold.
    def pair(name: str) -> object:
        return endpoint.pair_file(name).relative_to(layout.state())

    return {
        "etcd-servers": ETCD_CLIENTS,
        "bind-address": endpoint.ADDRESS,
        "advertise-address": endpoint.ADDRESS,
        "secure-port": endpoint.port(),
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": endpoint.SERVICE_RANGE,
        "tls-cert-file": pair("server"),
        "tls-private-key-file": pair("server"),
        "client-ca-file": endpoint.authority_file(),
        "anonymous-auth": "false",
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": pair("service-accounts"),
        "service-account-signing-key-file": pair("service-accounts"),
        "profiling": "false",
        "watch-cache-sizes": ",".join(
            f"{kind}{group}#0" for group, kinds in UNCACHED.items() for kind in kinds.split()
        ),
        # These work in the background, for servers that have replicas or are far larger than this one.
        "enable-priority-and-fairness": "false",
        "etcd-count-metric-poll-period": 0,
        "etcd-db-metric-poll-interval": 0,
        "feature-gates": "APIServerIdentity=false,DetectCacheInconsistency=false,"
        "SizeBasedListCostEstimate=false",
    }


def _stock_controllers() -> Mapping[str, object]:
    return {
        "kubeconfig": layout.own_kubeconfig(),
        "controllers": ",".join(CONTROLLERS),
        "secure-port": 0,
        "leader-elect": "false",
        "kube-api-qps": 500,
        "kube-api-burst": 1000,
        "feature-gates": "WatchListClient=false",  # it needs a newer etcd
    }
