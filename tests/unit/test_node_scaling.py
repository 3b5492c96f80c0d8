import pytest

from boatyard.api.cluster import NodePool
from boatyard.policy import pods
from boatyard.policy.node_scaling import Worker, grow
from tests.controller.sim import pod

SMALL = NodePool(name="small", max_replicas=2, cpus=1, memory="1Gi")
LARGE = NodePool(name="large", max_replicas=2, cpus=4, memory="8Gi")
GPU = NodePool(
    name="gpu", max_replicas=1, labels={"cards": "4"}, taints=[{"key": "gpu", "effect": "NoSchedule"}]
)
TOLERANT = [{"key": "gpu", "operator": "Exists"}]


def requires(**expression):
    terms = [{"matchExpressions": [{"key": "cards", **expression}]}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def test_pods_are_packed_onto_the_smallest_nodes_that_will_do_up_to_the_maximum():
    assert grow([LARGE, SMALL], [], [pod("a", "400m"), pod("b", "400m")]).added == {"small": 1}
    assert grow([LARGE, SMALL], [], [pod("a", "400m"), pod("b", "3")]).added == {"large": 1}
    assert grow([SMALL], [], [pod(name, "900m") for name in "abcd"]).added == {"small": 2}


def test_a_pod_that_asks_for_an_absurd_amount_holds_up_no_other():
    assert grow([SMALL], [], [pod("a", "100e198"), pod("b", "400m")]).added == {"small": 1}


@pytest.mark.parametrize(
    ("spec", "fits"),
    [
        ({}, False),
        ({"tolerations": TOLERANT}, True),
        ({"tolerations": TOLERANT, "nodeSelector": {"cards": "8"}}, False),
        ({"tolerations": TOLERANT, "affinity": requires(operator="Gt", values=["2"])}, True),
        ({"tolerations": TOLERANT, "affinity": requires(operator="NotIn", values=["4"])}, False),
    ],
)
def test_selectors_and_taints_decide_whether_a_node_would_help(spec, fits):
    assert bool(grow([GPU], [], [pod("a", **spec)]).added) == fits


def test_a_node_on_its_way_or_with_room_is_not_doubled_and_is_kept():
    growth = grow([SMALL], [Worker("coming", SMALL)], [pod("a", "600m")])
    assert (growth.added, growth.wanted) == ({}, {"coming"})
    assert grow([SMALL], [Worker("full", SMALL, [pod("b", "600m")])], [pod("a", "600m")]).added == {
        "small": 1
    }


def test_a_pod_that_has_just_been_placed_is_not_counted_twice():
    assert not grow([SMALL], [Worker("full", SMALL, [pod("a", "600m")])], [pod("a", "600m")]).added


def test_pods_that_avoid_each_other_get_a_node_each():
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{}]}}
    assert grow([SMALL], [], [pod(name, affinity=apart) for name in "ab"]).added == {"small": 2}


def test_a_pod_asks_for_its_peak_with_sidecars_and_overhead():
    def container(cpu, **rest):
        return {"resources": {"requests": {"cpu": cpu}}, **rest}

    spec = {
        "initContainers": [container("1", restartPolicy="Always"), container("5")],
        "containers": [container("2"), container("1")],
        "overhead": {"cpu": "1"},
    }
    assert pods.total(spec, "requests") == {"cpu": 7}
