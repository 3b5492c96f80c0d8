"""`boatyard service` against scripted APIs, as a sim cluster has no Services."""

from contextlib import nullcontext
from unittest import mock

import pytest

from boatyard.api.cluster import Cluster
from boatyard.cli import publishing, services, waiting
from boatyard.cli.management import Management
from boatyard.cli.options import Location, Patience
from boatyard.errors import BoatyardError
from boatyard.kube.client import ApiError, Unreachable

PORT = {"origin": "Spec", "service": "web", "namespace": "default", "port": 80, "target": "10.96.0.9"}
PUBLISHED = PORT | {"address": "127.0.0.1", "hostPort": 20001}
SERVICE = {
    "metadata": {"name": "web", "namespace": "default"},
    "spec": {"clusterIP": "10.96.0.9", "ports": [{"port": 80}]},
}


def cluster(power="Running", ports=()):
    available = {"type": "Available", "status": "True", "reason": "Answers", "message": ""}
    available["lastTransitionTime"] = "2027-01-01T00:00:00Z"
    status = {"power": power, "endpoint": "https://127.0.0.1:1", "conditions": [available], "ports": [*ports]}
    metadata = {"name": "dev", "namespace": "default", "uid": "u", "generation": 1, "resourceVersion": "1"}
    return {"metadata": metadata, "spec": {}, "status": status}


@pytest.fixture
def reach(monkeypatch):
    """Each of `watches` is what one attempt to follow the Cluster raises or finds."""
    client = mock.AsyncMock(**{"get.return_value": cluster(), "patch.return_value": cluster()})
    inside = mock.AsyncMock(**{"list.return_value": [SERVICE]})
    monkeypatch.setattr(services, "client_of", mock.AsyncMock(return_value=nullcontext(inside)))
    monkeypatch.setattr(waiting, "CHECK_SECONDS", 0.01)

    async def once(outcome):
        if isinstance(outcome, Exception):
            raise outcome
        yield outcome

    async def reach(body, *watches):
        client.follow = mock.Mock(side_effect=map(once, watches))
        inside.follow = lambda *_, **__: once({"slice": {"endpoints": [{"conditions": {"ready": True}}]}})
        api = Management(client, "default", Location(context="office"))
        ports = await publishing.reach(api, Cluster.model_validate(body), "web", Patience())
        return [services.url(port, https=False) for port in ports]

    reach.client = client
    return reach


async def test_a_service_is_added_to_the_spec_and_awaited_through_a_restart_of_the_api(reach):
    restart = Unreachable("refused"), ApiError(503, "starting"), ApiError(429, "storage is initializing")
    urls = await reach(cluster(), {"u": cluster(ports=[PORT])}, *restart, {"u": cluster(ports=[PUBLISHED])})
    assert urls == ["http://127.0.0.1:20001"]
    patch = reach.client.patch.call_args.args[-1]
    assert patch["spec"] == {"ports": [{"service": "web", "namespace": "default", "port": 80}]}


async def test_the_wait_ends_if_the_cluster_is_replaced_or_may_not_be_watched(reach):
    with pytest.raises(BoatyardError, match="deleted meanwhile"):
        await reach(cluster(), {"another": cluster(ports=[PUBLISHED])})
    with pytest.raises(ApiError, match="forbidden"):
        await reach(cluster(), ApiError(403, "forbidden"))


async def test_a_sleeping_cluster_offers_only_the_ports_that_it_has(reach):
    assert await reach(cluster("Stopped", [PUBLISHED])) == ["http://127.0.0.1:20001"]
    with pytest.raises(BoatyardError, match="is not running"):
        await reach(cluster("Stopped", [PORT]))
