import time

from boatyard.kube import kinds
from boatyard_drivers.protocol import Power
from boatyard_drivers.sim import faults
from tests.controller import sim
from tests.rig import condition, eventually

TAINT = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}


def pool(replicas=1, **fields):
    return [{"name": "workers", "replicas": replicas, **fields}]


def worker(cluster, position=1):
    return cluster.claims()[position]["status"]["nodeName"]


def test_a_pool_becomes_nodes_with_its_labels_and_taints_which_can_change(cluster):
    cluster.apply({"nodePools": pool(2, labels={"tier": "a"}, taints=[TAINT])}).ready(nodes="3/3")
    node = sim.nodes(cluster)[worker(cluster)]
    assert node.labels == {"tier": "a", "boatyard.dev/node-pool": "workers"}
    assert node.taints == [TAINT]
    machines = cluster.machine_ids()
    cluster.change(nodePools=pool(2, labels={"tier": "b"})).ready()
    assert [(node.labels.get("tier"), node.taints) for node in sim.nodes(cluster).values()][1:] == [
        ("b", [])
    ] * 2
    assert cluster.machine_ids() == machines


def test_scaling_down_removes_the_empty_worker_its_machine_and_its_node(rig, cluster):
    _, empty, busy = cluster.apply({"nodePools": pool(2)}).ready().machine_ids()
    kept = worker(cluster, 2)
    with sim.inside(cluster) as inside:
        inside.nodes[kept].pods = [sim.pod("web")]
    cluster.change(nodePools=pool(1)).ready(nodes="2/2")
    assert cluster.machine_ids()[1:] == [busy]
    assert sim.machine(rig, empty) is None
    assert set(sim.nodes(cluster)) == {"control-plane", kept}


def test_a_drain_honours_a_budget_until_its_deadline(rig, cluster):
    _, machine = cluster.apply({"nodePools": pool()}).ready().machine_ids()
    name = worker(cluster)
    with sim.inside(cluster) as inside:
        inside.nodes[name].pods, inside.nodes[name].guards_pods = [sim.pod("web")], True
    assert "PodDisruptionBudget holds web" in cluster.change(nodePools=[]).reaches("Reconciling", "Draining")
    assert sim.nodes(cluster)[name].cordoned
    assert sim.machine(rig, machine)
    cluster.ready(nodes="1/1")
    assert eventually(lambda: rig.events(cluster.namespace, "DrainTimeout"))


def test_deleting_the_cluster_skips_the_drain(rig, cluster):
    cluster.apply({"nodePools": pool()}).ready()
    name = worker(cluster)
    with sim.inside(cluster) as inside:
        inside.nodes[name].pods, inside.nodes[name].guards_pods = [sim.pod("web")], True
    cluster.delete()
    assert not rig.events(cluster.namespace, "DrainTimeout")


def test_scaling_down_never_discards_a_volume(rig, cluster):
    _, _, holder = cluster.apply({"nodePools": pool(2)}).ready().machine_ids()
    name = worker(cluster, 2)
    with sim.inside(cluster) as inside:
        inside.nodes[name].holds_data = True
    assert "NodeClaim dev-2" in cluster.change(nodePools=pool(0)).reaches("Stalled", "NodeHoldsData")
    eventually(lambda: cluster.machine_ids()[1:] == [holder])
    rig.delete(kinds.NODE_CLAIM, "dev-2", cluster.namespace)
    cluster.ready(nodes="1/1")


def test_a_dead_machine_is_started_again_on_the_same_disk(rig, cluster):
    endpoint = cluster.apply({"nodePools": pool()}).ready().status["endpoint"]
    before = [sim.machine(rig, each) for each in cluster.machine_ids()]
    for machine in before:
        faults.crash(sim.directory(rig), machine.id)
    eventually(lambda: all(sim.machine(rig, each.id).boot != each.boot for each in before))
    cluster.ready(endpoint=endpoint)
    assert cluster.machine_ids() == [machine.id for machine in before]
    assert eventually(lambda: rig.events(cluster.namespace, "MachineDied"))


def test_a_broken_worker_is_replaced_unless_it_holds_data(rig, cluster):
    _, plain, holder = cluster.apply({"nodePools": pool(2)}).ready().machine_ids()
    names = worker(cluster, 1), worker(cluster, 2)
    with sim.inside(cluster) as inside:
        inside.nodes[names[0]].ready = inside.nodes[names[1]].ready = False
        inside.nodes[names[1]].holds_data = True
    assert names[1] in cluster.reaches("Stalled", "BrokenNodeHoldsData")
    eventually(lambda: sim.machine(rig, plain) is None and len(cluster.claims()) == 3)
    assert sim.machine(rig, holder).power is Power.RUNNING
    with sim.inside(cluster) as inside:
        inside.nodes[names[1]].ready = True
    cluster.ready(nodes="3/3")


def test_workers_that_cannot_join_are_retried_then_stall_the_cluster(rig, cluster):
    cluster.apply().ready()
    with sim.inside(cluster) as inside:
        inside.refuses = {"join"}
    assert "refuse this join" in cluster.change(nodePools=pool()).reaches("Stalled", "WorkersCannotJoin")
    identity = cluster.status["identity"]
    tried = {e.machine.id for e in faults.history(sim.directory(rig)) if e.machine.cluster == identity}
    failed = tried - {cluster.status["machineID"]}
    assert len(failed) == 3
    assert all((rig.home / f"consoles/{each}.log").exists() for each in failed)
    with sim.inside(cluster) as inside:
        inside.refuses = set()
    cluster.annotate(wake="again").ready(nodes="2/2")
    cluster.until(lambda body: "joinFailures" not in body["status"])
    eventually(lambda: set(sim.nodes(cluster)) == {"control-plane", worker(cluster)})


def test_a_deleted_node_is_registered_again(cluster):
    machines = cluster.apply({"nodePools": pool()}).ready().machine_ids()
    for name in (worker(cluster), "control-plane"):
        with sim.inside(cluster) as inside:
            del inside.nodes[name]
        eventually(lambda name=name: name in sim.nodes(cluster))
        assert cluster.ready().machine_ids() == machines


def test_a_lost_control_plane_disk_stalls_and_is_not_silently_replaced(rig, cluster):
    machine = sim.machine(rig, cluster.apply().ready().status["machineID"])
    sim.Store(sim.directory(rig)).remove(machine)
    assert "empty disk" in cluster.reaches("Stalled", "MachineLost")
    assert sim.machine(rig, machine.id) is None


def test_an_autoscaled_pool_grows_from_zero_for_pods_that_would_fit_and_shrinks_after(cluster):
    spec = {"nodePools": [{"name": "workers", "maxReplicas": 3, "cpus": 1, "memory": "1Gi"}]}
    cluster.apply(spec).ready(nodes="1/1")
    fitting = [sim.pod("a", "600m"), sim.pod("b", "600m"), sim.pod("c", "300m")]
    with sim.inside(cluster) as inside:
        inside.unschedulable = [*fitting, sim.pod("huge", "4"), sim.pod("picky", nodeSelector={"gpu": "yes"})]
    cluster.ready(nodes="3/3")
    assert cluster.status["nodePools"][0]["replicas"] == 2
    machines = cluster.machine_ids()
    assert cluster.apply(spec).ready().machine_ids() == machines

    holder = worker(cluster, 2)
    with sim.inside(cluster) as inside:
        inside.unschedulable, inside.nodes[holder].holds_data = [], True
    cluster.ready(nodes="2/2")
    time.sleep(1.5)
    assert worker(cluster) == holder
    assert condition(cluster.body, "Ready")["status"] == "True"


def test_a_worker_whose_disk_vanishes_is_replaced_unless_it_held_data(rig, cluster):
    _, plain, holder = cluster.apply({"nodePools": pool(2)}).ready().machine_ids()
    name = worker(cluster, 2)
    with sim.inside(cluster) as inside:
        inside.nodes[name].holds_data = True
    for machine in (plain, holder):
        sim.Store(sim.directory(rig)).remove(sim.machine(rig, machine))
    eventually(lambda: plain not in cluster.machine_ids() and len(cluster.claims()) == 3)
    assert "Restore" in cluster.reaches("Stalled", "MachineLost")
    assert holder in cluster.machine_ids()


def test_a_machine_that_cannot_be_made_stalls_the_cluster_with_the_cause(rig, cluster):
    faults.fail_next(sim.directory(rig), "create", times=100)
    try:
        assert "told to fail" in cluster.apply().reaches("Stalled", "LaunchFailed")
    finally:
        faults.clear(sim.directory(rig))
    cluster.annotate(restart="again").ready()
