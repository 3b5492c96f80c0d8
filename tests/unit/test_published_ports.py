from datetime import UTC, datetime
from ipaddress import IPv4Address

import pytest

from boatyard.api.apps import MOST_PORTS
from boatyard.api.cluster import ClusterSpec
from boatyard.api.service import Service
from boatyard.controllers.apps.grants import Grants
from boatyard.errors import BoatyardError
from boatyard.policy import load_balancers
from boatyard.policy.exposure import exposed
from boatyard.policy.host_ports import Site

EVERY_PORT = [range(1, 65536)]


def services(*names, **spec):
    spec = {
        "type": "LoadBalancer",
        "clusterIP": "10.96.0.7",
        "ports": [{"port": 80, "nodePort": 30080}],
        **spec,
    }
    bodies = ({"metadata": {"name": name, "namespace": "default"}, "spec": spec} for name in names)
    return {service.key: service for service in map(Service.model_validate, bodies)}


def ports(seen, before=(), *, local=True, **spec):
    return exposed(ClusterSpec.model_validate(spec), seen, before, local=local)


def site(gateway="127.0.0.1", identity="one", granted=EVERY_PORT):
    return Site(gateway=gateway, identity=identity, granted=granted)


def test_services_on_one_port_have_an_address_each_on_loopback_and_share_the_gateways_otherwise():
    both = ports(services("a", "b"))
    local = {site(identity=identity).address(port) for identity in ("one", "two") for port in both}
    assert len(local) == 4
    assert all(IPv4Address(address).is_loopback for address in local)
    assert {site("192.0.2.7").address(port) for port in both} == {"192.0.2.7"}


def test_only_a_granted_number_is_asked_for_and_never_one_of_the_pool():
    (port,) = ports(services("a"))
    assert site().preferred(port, None) == 80
    assert site(granted=[]).preferred(port, None) == 0
    assert site(granted=[]).preferred(port, port.model_copy(update={"host_port": 80})) == 0
    assert site(granted=[]).preferred(port, port.model_copy(update={"host_port": 23456})) == 23456
    assert site().preferred(port.model_copy(update={"port": 23456}), None) == 0
    assert site().excuse(port, 23456) == "Port 80 was taken, or needs root."


def test_a_sleeping_cluster_keeps_its_ports_unless_the_spec_drops_them():
    asked = {"ports": [{"service": "a", "port": 80}]}
    awake = ports(services("a", type="NodePort"), **asked)
    assert [(port.origin, port.target) for port in awake] == [
        ("Spec", "10.96.0.7"),
        ("NodePort", "10.96.0.7"),
    ]
    assert ports(None, awake, **asked) == awake
    assert ports(None, awake, addons={"load-balancer": False}) == []


def test_new_services_never_push_out_old_ones():
    old = ports(services("z"))
    crowded = ports(services(*(f"a{number}" for number in range(MOST_PORTS)), "z"), old)
    assert len(crowded) == MOST_PORTS
    assert old[0] in crowded


@pytest.mark.parametrize(
    ("spec", "told"),
    [
        ({"loadBalancerClass": "example.test/other"}, None),
        ({"loadBalancerSourceRanges": ["198.51.100.0/24"]}, "cannot enforce"),
        ({"ports": [{"port": 53, "protocol": "UDP"}]}, "Only TCP"),
    ],
)
def test_a_service_that_cannot_be_served_as_it_asks_gets_no_address(spec, told):
    seen = services("a", **spec)
    assert ports(seen, local=False) == []
    due = load_balancers.patches(seen, [], on=True, local=False, now=datetime.now(UTC))
    assert told in due["default", "a"]["conditions"][0]["message"] if told else not due


def test_node_ports_and_the_registry_are_not_offered_to_a_network_unasked():
    seen, addons = services("a", type="NodePort"), {"registry": True}
    assert len(before := ports(seen, addons=addons)) == 2
    assert ports(seen, local=False, addons=addons) == ports(None, before, local=False, addons=addons) == []


def test_nobody_may_name_ports_on_a_shared_gateway_until_they_are_granted(monkeypatch):
    assert Grants.from_environment().of("default") == EVERY_PORT
    monkeypatch.setenv("BOATYARD_GATEWAY_ADDRESS", "192.0.2.7")
    assert Grants.from_environment().of("default") == []
    assert Grants("a=80-81, *=9000").of("a") == [range(80, 82), range(9000, 9001)]
    with pytest.raises(BoatyardError, match="a=90-80"):
        Grants("a=90-80")
