import json
import subprocess
from contextlib import closing
from datetime import UTC, datetime

import pytest

from boatyard.controllers.cluster.kubeconfig import EXPIRES
from boatyard.kube import kinds
from tests.homes.make import HERE, facts
from tests.mishaps import echoes
from tests.rig import Handle, Rig, eventually, holds

pytestmark = pytest.mark.own_api


def is_to_come(text):
    return datetime.fromisoformat(text) > datetime.now(UTC)


@pytest.mark.parametrize("version", ["0.1.0"])
def test_the_home_of_each_version_opens_whole_after_its_certificates_have_expired(version, tmp_path):
    subprocess.run(["tar", "-x", "-f", HERE / f"{version}-test-keys-only.tar.xz", "-C", tmp_path], check=True)
    recorded = json.loads((tmp_path / "facts.json").read_text())
    with closing(Rig(tmp_path)) as rig:
        rig.up()
        for name, then in recorded.items():
            check_and_run(Handle(rig, "default", name, 60), then)
        eventually(lambda: rig.get(kinds.WARM_POOL, "default")["status"].get("ready") == 1)
        rig.patch(kinds.QUOTA_AUTOSCALER, "machines", "team", {"spec": {"maxCpu": "9"}})
        eventually(lambda: holds(rig.get(kinds.QUOTA_AUTOSCALER, "machines", "team"), "Ready"))
        assert {machine["state"] for machine in rig.machines()} == {"claimed"}
        assert rig.boatyard("config", "get", "cpus").stdout == "3\n"
        assert "Traceback" not in rig.log(), rig.log()


def check_and_run(cluster, then):
    eventually(lambda: is_to_come(cluster.secret()["metadata"]["annotations"][EXPIRES]), 60)
    cluster.ready(then["facts"]["power"], nodes=then["facts"]["nodes"])
    assert facts(cluster) == then["facts"]
    endpoint = cluster.change(power="Running").ready().status["endpoint"]
    assert endpoint == then["endpoint"] or eventually(lambda: cluster.rig.events("default", "EndpointMoved"))
    eventually(lambda: echoes(endpoint))
    eventually(lambda: all(is_to_come(claim["status"]["certificatesExpire"]) for claim in cluster.claims()))
