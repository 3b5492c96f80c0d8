import secrets
import socket
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest

from boatyard.kube import kinds
from boatyard_drivers.sim import faults
from boatyard_drivers.sim.store import Store
from tests.rig import Handle, Rig, condition, eventually, holds


class Site:
    """Hosts that only one test's Clusters select."""

    def __init__(self, rig, namespace):
        self.rig, self.namespace, self.hosts = rig, namespace, []

    def host(self, memory="4Gi", **spec):
        name = f"host-{secrets.token_hex(3)}"
        self.hosts.append(name)
        spec = {
            "driver": "sim",
            "capacity": {"memory": memory},
            "allowedNamespaces": [self.namespace],
            **spec,
        }
        self.rig.apply(kinds.HOST, name, metadata={"labels": {"site": self.namespace}}, spec=spec)
        eventually(lambda: self.body(name)["status"]["observedGeneration"] > 0)
        return name

    def body(self, host):
        return self.rig.get(kinds.HOST, host)

    def change(self, host, metadata=None, **spec):
        self.rig.patch(kinds.HOST, host, None, {"metadata": metadata or {}, "spec": spec})

    def machines(self, host):
        return Store(self.rig.home / "machines" / host).read_all()

    def cluster(self, name, spec=None, **annotations):
        selected = {"hostSelector": {"site": self.namespace}, **(spec or {})}
        return Handle(self.rig, self.namespace, name).apply(selected, **annotations)


@pytest.fixture
def site(rig, namespace):
    site = Site(rig, namespace)
    yield site
    for host in site.hosts:
        rig.delete(kinds.HOST, host)


def test_clusters_fill_the_selected_hosts_never_overbook_memory_and_wait_for_room(rig, site):
    hosts = [site.host(), site.host()]
    clusters = [site.cluster(name) for name in "abcde"]

    def by_reason(reason):
        return [each for each in clusters if condition(each.body, "Ready").get("reason") == reason]

    eventually(lambda: (len(by_reason("Running")), len(by_reason("NoRoom"))) == (4, 1))
    assert [len(site.machines(host)) for host in hosts] == [2, 2]
    eventually(lambda: site.body(hosts[0])["status"]["memory"] == "4Gi/4Gi")
    (waiting,), sleeper = by_reason("NoRoom"), by_reason("Running")[0]
    assert "2Gi of memory (4Gi of 4Gi is booked)" in waiting.reaches("Reconciling", "NoRoom")
    sleeper.change(power="Stopped")
    waiting.ready()
    sleeper.change(power="Running").reaches("Reconciling", "NoRoom")
    waiting.delete()
    sleeper.ready()


def test_cpus_are_overbooked_by_the_set_ratio(site):
    host = site.host(capacity={"cpus": 2}, cpuOverbooking=1.5)
    site.cluster("a").ready()
    assert "2 CPUs (2 of 3 are booked)" in site.cluster("b").reaches("Reconciling", "NoRoom")
    site.change(host, cpuOverbooking=2)
    site.cluster("b").ready()


def test_a_scheduled_sleeper_keeps_its_room(site):
    site.host("2Gi")
    later = datetime.now(UTC) + timedelta(hours=6)
    sleeper = site.cluster("a", awake=f"{later:%H}:00-{later:%H}:30 UTC").ready("Stopped")
    site.cluster("b").reaches("Reconciling", "NoRoom")
    sleeper.annotate(wake="now").ready()


@pytest.mark.parametrize(
    ("closed", "opened"),
    [
        ({"unschedulable": True}, {"unschedulable": None}),
        ({"allowedNamespaces": ["x"]}, {"allowedNamespaces": None}),
    ],
)
def test_a_host_that_is_closed_to_a_cluster_gets_it_once_it_opens(site, closed, opened):
    host = site.host(**closed)
    cluster = site.cluster("a")
    cluster.reaches("Reconciling", "NoHost")
    site.change(host, **opened)
    cluster.ready(host=host)


def test_a_host_that_cannot_isolate_serves_only_default_or_those_it_lists(rig, site):
    host = site.host(options={"isolates": False})
    site.change(host, allowedNamespaces=None)
    assert "serves only its allowedNamespaces" in condition(site.body(host), "Ready")["message"]
    assert condition(site.body(host), "Isolated")["status"] == "False"
    outsider = site.cluster("a")
    assert "not Isolated" in outsider.reaches("Reconciling", "NoHost")
    Handle(rig, "default", host).apply({"hostSelector": {"site": site.namespace}}).ready(host=host).delete()
    site.change(host, allowedNamespaces=[site.namespace])
    outsider.ready(host=host)


def test_allowed_ports_that_cannot_be_applied_are_shown_and_tried_again(rig, site):
    host = site.host()
    faults.fail_next(rig.home / "machines" / host, "fence", 1000)
    site.change(host, allowedPorts=[5000])
    eventually(lambda: condition(site.body(host), "Isolated")["reason"] == "PortsPending")
    assert holds(site.body(host), "Ready")
    faults.clear(rig.home / "machines" / host)
    eventually(lambda: condition(site.body(host), "Isolated")["reason"] == "Fenced")


def test_a_host_with_one_place_keeps_it_for_a_sleeper(site):
    host = site.host(options={"mostMachines": 1})
    first = site.cluster("a").ready().change(power="Stopped").ready("Stopped")
    second = site.cluster("b")
    assert "a place for another machine" in second.reaches("Reconciling", "NoRoom")
    first.delete()
    second.ready(host=host)


def test_a_host_with_one_place_is_given_no_spare(rig, site):
    host = site.host(options={"mostMachines": 1})
    rig.apply(kinds.WARM_POOL, host, spec={"size": 1})
    try:
        (spare,) = eventually(lambda: rig.list(kinds.CLUSTER, "boatyard-system"))
        Handle(rig, "boatyard-system", spare["metadata"]["name"]).ready("Stopped", host="local")
    finally:
        rig.delete(kinds.WARM_POOL, host)
        eventually(lambda: not rig.list(kinds.CLUSTER, "boatyard-system"))


def test_a_host_cannot_be_deleted_from_under_its_machines(rig, site):
    host = site.host()
    cluster = site.cluster("a").ready()
    rig.delete(kinds.HOST, host)
    eventually(lambda: condition(site.body(host), "Reconciling").get("reason") == "InUse")
    cluster.change(power="Stopped").ready("Stopped").delete()
    eventually(lambda: site.body(host) is None)


def test_a_host_that_cannot_be_listed_hides_no_other_hosts_machines(rig, site):
    site.host()
    machine, broken = site.cluster("a").ready().status["machineID"], site.host(driver="nonsense")
    listed = rig.boatyard("machines", check=False)
    assert (machine in listed.stdout, broken in listed.stderr, listed.returncode) == (True, True, 1)


def test_a_host_waits_for_its_credentials(rig, site):
    host = site.host(secretRef={"name": site.namespace})
    assert "boatyard.dev/secret=credentials" in site.cluster("a").reaches("Stalled", "HostUnfit")
    labels = {"boatyard.dev/secret": "credentials"}
    rig.apply(
        kinds.SECRET, site.namespace, "boatyard-system", metadata={"labels": labels}, stringData={"a": "b"}
    )
    site.cluster("a").ready(host=host)


def test_machines_of_a_silent_host_are_unknown_until_it_is_declared_lost(rig, site):
    home = site.host("2Gi", address="192.0.2.1")
    cluster = site.cluster("a", {"nodePools": [{"name": "workers", "replicas": 0}]}).ready()
    cluster.change(nodePools=[{"name": "workers"}]).reaches("Reconciling", "NoRoom")
    far = site.host("2Gi", address="192.0.2.2")
    machines = cluster.ready(nodes="2/2").machine_ids()
    assert [claim["status"]["host"] for claim in cluster.claims()] == [home, far]

    spare = site.host("2Gi", address="192.0.2.3")
    site.change(far, options={"failureRate": 1})
    eventually(lambda: not holds(cluster.claims()[1], "Ready"))
    time.sleep(2.5)
    assert cluster.machine_ids() == machines

    lost = {"annotations": {"boatyard.dev/lost": "true"}}
    site.change(far, lost)
    eventually(lambda: [claim["spec"]["host"] for claim in cluster.claims()] == [home, spare])
    cluster.ready(nodes="2/2")
    site.change(home, lost)
    assert home in cluster.reaches("Stalled", "HostLost")
    eventually(lambda: all(claim["spec"]["host"] != home for claim in cluster.claims()))
    cluster.delete()


@pytest.mark.own_api
def test_the_gateway_binds_and_advertises_the_address_that_is_set(tmp_path):
    rig = Rig(tmp_path, gateway_address="127.0.0.2")
    try:
        cluster = Handle(rig.up("--driver", "sim"), "default").apply().ready()
        endpoint = urlsplit(cluster.status["endpoint"])
        assert endpoint.hostname == "127.0.0.2"
        assert endpoint.geturl() in cluster.kubeconfig()
        socket.create_connection(("127.0.0.2", endpoint.port)).close()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", endpoint.port))
    finally:
        rig.close()
