"""mountRoots name a Host's files, so they must never open those of another computer."""

from types import SimpleNamespace

import pytest

from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.controllers.drivers import Drivers
from boatyard.controllers.engine.run import Run
from boatyard.controllers.mounts import grants, offer

CLUSTER = {
    "metadata": {"name": "dev", "namespace": "team"},
    "spec": {"mounts": [{"hostPath": "/srv/team/app", "guestPath": "/app"}]},
    "status": {"host": "rack"},
}


@pytest.mark.parametrize(("driver", "local"), [("qemu", True), ("ssh", False)])
async def test_only_a_host_that_is_this_computer_serves_mounts(driver, local, tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path))
    roots = [{"path": "/srv/team", "namespaces": ["team"]}]
    spec = {"driver": driver, "options": {} if local else {"host": "rack.test"}, "mountRoots": roots}
    host, cluster = (
        Host.model_validate({"metadata": {"name": "rack"}, "spec": spec}),
        Cluster.model_validate(CLUSTER),
    )
    store = SimpleNamespace(get=lambda key: host, listen=lambda listener: None)
    world, run = SimpleNamespace(drivers=Drivers(store, store)), Run(None, store, None, host)
    driver = world.drivers["rack"].driver  # Opening it connects to nothing.

    offer.report(run, driver)
    assert run.resource.status.holds("ServesMounts") is local
    assert grants.granted(world, cluster) == (cluster.spec.mounts if local else [])
    assert local or "not the computer that runs" in grants.refusal(world, cluster, cluster.spec.mounts[0])
    await driver.close()
