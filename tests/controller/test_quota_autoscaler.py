from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from boatyard.kube import kinds
from boatyard.kube.client import ApiError
from boatyard.kube.kinds import Kind
from tests.controller.quotas import DEPLOYMENT, Team, pod_spec, workload
from tests.rig import Handle, eventually, holds

EXAMPLE = Path(__file__).parents[2] / "manifests/examples/team.yaml"
REFUSAL = 'pods "x" is forbidden: exceeded quota: quota, requested: cpu=600m, used: cpu=1, limited: cpu=1'


@pytest.fixture
def team(rig, namespace):
    return Team(rig, namespace)


def test_real_pods_give_the_right_sizes_in_one_resize(rig, namespace):
    rows = [
        ("600m", "1", 50, 70, "1"),
        ("709m", "1", 50, 70, "1013m"),
        ("900m", "1", 50, 70, "1286m"),
        ("1", "4", 50, 70, "2"),
        ("290m", "1", 50, 70, "580m"),
        ("0", "4", 50, 70, "400m"),
        ("34", "35", 50, 70, "35"),
        ("699m", "35", 90, None, "776m"),
        ("1500m", "4", 100, 100, "1500m"),
    ]
    teams = [Team(rig, f"{namespace}-{number}") for number in range(len(rows))]
    for team, (use, size, down, up, _) in zip(teams, rows, strict=True):
        rig.apply(kinds.NAMESPACE, team.namespace)
        team.limit({"cpu": size}).run_pod(use).scale(down, up)
    for team, (*_, size) in zip(teams, rows, strict=True):
        team.becomes({"cpu": size}).reaches("Ready", "Following")
    resizes = [int(row[1] != row[-1]) for row in rows]
    eventually(lambda: [len(team.messages("Resized")) for team in teams] == resizes)


def test_a_deployment_gets_exactly_the_room_for_all_its_pods_and_gives_it_back(team):
    team.limit({"requests.cpu": "1", "pods": "50"}).deploy(4, "250m")
    eventually(lambda: len(team.pods()) == 4)
    team.scale(maxCpuStep="500m").deploy(11, "250m")
    eventually(lambda: len(team.pods()) == 11)
    eventually(lambda: team.scaler()["status"]["used"] == {"cpu": "2750m"})
    assert team.hard == {"requests.cpu": "2750m", "pods": "50"}
    assert team.messages("Resized") == ['Resized the ResourceQuota "quota": requests.cpu from 1 to 2750m.']
    team.deploy(2, "250m").becomes({"requests.cpu": "500m"})


def test_a_rolling_update_at_a_full_quota_completes(rig, team):
    def rolled_out(generation):
        ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
        for pod in team.pods():
            if pod["status"]["phase"] == "Pending":
                rig.patch(kinds.POD, pod["metadata"]["name"], team.namespace, ready, subresource="status")
        status = rig.get(DEPLOYMENT, "web", team.namespace)["status"]
        counts = {status.get(name) for name in ("replicas", "updatedReplicas", "availableReplicas")}
        return status.get("observedGeneration") == generation and counts == {3}

    team.limit({"cpu": "1500m"}).deploy(3, "500m")
    eventually(lambda: rolled_out(1))
    team.scale().deploy(3, "500m", hostname="second")
    eventually(lambda: rolled_out(2))
    team.becomes({"cpu": "1500m"})


def test_pods_are_sized_as_the_api_server_sizes_them(rig, team):
    defaults = {
        "type": "Container",
        "default": {"cpu": "3", "memory": "700M"},
        "defaultRequest": {"cpu": "50m"},
    }
    rig.apply(kinds.LIMIT_RANGE, "defaults", team.namespace, spec={"limits": [defaults]})
    rig.apply(kinds.RUNTIME_CLASS, team.namespace, handler="vm", overhead={"podFixed": {"memory": "100M"}})
    team.limit({"cpu": "400m", "limits.cpu": "4", "requests.memory": "1G", "limits.memory": "1G"})
    sidecar = {"name": "sidecar", "image": "example", "restartPolicy": "Always"}
    setup = {"name": "setup", "image": "example", "resources": {"limits": {"memory": "2G"}}}
    pod = pod_spec(
        None, initContainers=[sidecar, setup], runtimeClassName=team.namespace, restartPolicy="Never"
    )
    team.scale(down=None)
    job = {"parallelism": 2, "completions": 9, "template": {"spec": pod}}
    rig.apply(Kind("batch/v1", "Job"), "batch", team.namespace, spec=job)
    eventually(lambda: len(team.pods()) == 2)
    assert team.hard == {
        "cpu": "1200m",
        "limits.cpu": "12",
        "requests.memory": "5600M",
        "limits.memory": "5600M",
    }
    assert team.quota["status"]["used"].items() >= {"limits.cpu": "12", "limits.memory": "5600M"}.items()


def test_the_demand_of_several_kinds_of_workload_adds_up(rig, team):
    team.limit({"cpu": "400m"}).scale()
    rig.apply(
        Kind("apps/v1", "StatefulSet"), "db", team.namespace, spec={"replicas": 3, **workload("db", "1")}
    )
    old = {"replicas": 2, "template": workload("old", "500m")["template"]}
    rig.apply(Kind("v1", "ReplicationController"), "old", team.namespace, spec=old)
    eventually(lambda: len(team.pods()) == 3)  # The StatefulSet's others wait for its first to be ready.
    team.becomes({"cpu": "4"})
    eventually(lambda: team.scaler()["status"].get("refused", [{}])[0].get("name") == "db")


def test_room_is_held_for_a_solver_pod_until_its_challenge_is_presented(rig, team):
    challenges = Kind("acme.cert-manager.io/v1", "Challenge")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "group": "acme.cert-manager.io",
        "scope": "Namespaced",
        "names": {"kind": "Challenge", "plural": "challenges"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    rig.apply(kinds.CRD, "challenges.acme.cert-manager.io", spec=definition)
    team.limit({"cpu": "0", "memory": "0"}).scale(minCpu="0", minMemory="0")
    eventually(lambda: rig.call(rig.client.answers(challenges.path())))
    uid = rig.apply(challenges, "site", team.namespace, spec={})["metadata"]["uid"]
    about = {"kind": "Challenge", "name": "site", "namespace": team.namespace, "uid": uid}
    message = f"Error presenting challenge: {REFUSAL}"
    event = {"reason": "PresentError", "type": "Warning", "message": message, "involvedObject": about}
    rig.apply(kinds.EVENT, "solver", team.namespace, **event)
    team.becomes({"cpu": "10m", "memory": "68M"})
    rig.patch(challenges, "site", team.namespace, {"status": {"presented": True}})
    team.becomes({"cpu": "0", "memory": "0"})


def test_a_daemon_set_gets_room_for_a_pod_on_each_node(rig, team):
    labels, nodes = {"team": team.namespace}, [f"{team.namespace}-{number}" for number in range(2)]
    for name in nodes:
        rig.call(
            rig.client.create(
                {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}
            )
        )
    team.limit({"cpu": "400m"}).scale()
    spec = workload("agent", "1", nodeSelector=labels, tolerations=[{"operator": "Exists"}])
    rig.apply(Kind("apps/v1", "DaemonSet"), "agent", team.namespace, spec=spec)
    eventually(lambda: len(team.pods()) == 2)
    assert team.hard == {"cpu": "2"}
    for name in nodes:
        rig.delete(Kind("v1", "Node"), name)


def test_a_resize_that_was_made_but_not_recorded_is_announced_and_kept(rig, team):
    team.limit({"cpu": "1"}).run_pod("900m").scale(50, 70).becomes({"cpu": "1286m"})
    team.reaches("Ready", "Following")
    unrecorded = {"status": {"size": {"cpu": "1100m"}}}

    def announced():
        rig.patch(kinds.QUOTA_AUTOSCALER, "scaler", team.namespace, unrecorded, subresource="status")
        return any("cpu from 1100m to 1286m" in each for each in team.messages("Resized"))

    eventually(announced)
    assert team.hard == {"cpu": "1286m"}


def test_demand_beyond_the_maximum_is_reported_until_it_is_withdrawn(team):
    team.limit({"cpu": "1"}).scale(maxCpu="2").deploy(5, "1")
    assert "5 of cpu is needed, and the maximum is 2" in team.reaches("DemandExceedsMaximum", "AtMaximum")
    team.becomes({"cpu": "2"}).deploy(1, "1").becomes({"cpu": "1"})


def test_a_scaler_that_loses_its_quota_no_longer_reports_demand(rig, team):
    team.limit({"cpu": "1"}).run_pod("1").scale(maxCpu="500m").reaches("DemandExceedsMaximum", "AtMaximum")
    rig.delete(kinds.RESOURCE_QUOTA, "quota", team.namespace)
    team.reaches("Reconciling", "QuotaNotFound")
    assert not holds(team.scaler(), "DemandExceedsMaximum")


def test_other_refusals_and_stale_events_grow_nothing(rig, team):
    team.limit({"cpu": "1", "pods": "0"}).scale(down=None).deploy(3, "600m")
    refusal = eventually(lambda: rig.events(team.namespace, "FailedCreate"))[0]
    stale = {"involvedObject": refusal["involvedObject"], "lastTimestamp": "2020-01-01T00:00:00Z"}
    rig.apply(
        kinds.EVENT, "stale", team.namespace, reason="FailedCreate", type="Warning", message=REFUSAL, **stale
    )
    team.scale(down=None, maxCpu="30").reaches("Ready", "Following")
    assert team.hard["cpu"] == "1"


def test_a_shrink_is_put_off_for_the_window_and_an_overwritten_size_is_put_back(team):
    team.limit({"cpu": "4"}).run_pod("1").scale(50, 70, window=1)
    opened = eventually(lambda: team.scaler()["status"].get("oversizedSince"))["cpu"]
    team.becomes({"cpu": "2"})
    assert (datetime.now(UTC) - datetime.fromisoformat(opened)).total_seconds() >= 1
    eventually(lambda: team.scaler()["status"]["size"] == {"cpu": "2"})
    team.limit({"cpu": "1500m"}).becomes({"cpu": "2"})
    assert "cpu from 1500m to 2" in eventually(lambda: team.messages("Restored"))[0]


def test_a_second_scaler_is_stalled_until_the_first_goes(rig, team):
    team.limit({"cpu": "1"}).scale(minCpu="2").becomes({"cpu": "2"}).reaches("Ready", "Following")
    team.scale(name="another", minCpu="3")
    assert '"scaler" already scales' in team.reaches("Stalled", "QuotaTaken", "another")
    rig.delete(kinds.QUOTA_AUTOSCALER, "scaler", team.namespace)
    team.reaches("Ready", "Following", "another")
    assert team.hard == {"cpu": "3"}


def test_of_two_scalers_that_took_a_quota_at_once_the_younger_gives_way(rig, team):
    team.limit({"cpu": "1"}).scale(down=None, name="older", resourceQuota="other")
    team.scale(down=None).reaches("Ready", "Following")
    team.scale(down=None, name="older").reaches("Stalled", "QuotaTaken", "older")
    taken = {"status": {"quotaUID": team.quota["metadata"]["uid"]}}
    rig.patch(kinds.QUOTA_AUTOSCALER, "older", team.namespace, taken, subresource="status")
    assert '"older" already scales' in team.reaches("Stalled", "QuotaTaken")


def test_a_quota_that_is_missing_or_has_nothing_to_scale_is_named(team):
    assert '"quota"' in team.scale().reaches("Reconciling", "QuotaNotFound")
    team.limit({"pods": "3"}).reaches("Stalled", "NothingToScale")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"down": 100, "up": 70}, "scaleDown value is above the scaleUp value"),
        ({"minCpu": "36"}, "minCpu is above maxCpu"),
        ({"minMemoryStep": "2G", "maxMemoryStep": "1G"}, "minMemoryStep is above maxMemoryStep"),
        ({"maxMemory": "8GB"}, "maxMemory.*must be a quantity"),
    ],
)
def test_senseless_settings_are_refused(rig, settings, cause):
    with pytest.raises(ApiError, match=cause):
        Team(rig, "default").scale(**settings)


def test_machines_grow_the_example_quota_and_a_wake_grows_it_again(rig, team):
    _, *objects = yaml.safe_load_all(EXAMPLE.read_text())
    cluster, quota, scaler = (each["spec"] for each in objects)
    cluster["nodePools"][0]["minReplicas"] = 1
    scaler["behavior"]["scaleDown"]["stabilizationWindowSeconds"] = 0
    team.limit(quota["hard"] | {"cpu": "1"}).scale(**scaler | {"resourceQuota": "quota"})
    awake = {"boatyard.dev/cpu": "5", "boatyard.dev/memory": "4602M", "cpu": "2"}
    staging = Handle(rig, team.namespace).apply(cluster).ready(nodes="2/2")
    team.becomes(awake)
    staging.change(power="Stopped").ready("Stopped")
    team.becomes({"boatyard.dev/cpu": "2", "boatyard.dev/memory": "2Gi"})
    staging.change(power="Running").ready(nodes="2/2")
    team.becomes(awake)


def test_a_simulated_cluster_has_no_quota_to_scale(cluster, team):
    team.scale(clusterRef={"name": cluster.name}).reaches("Reconciling", "ClusterNotFound")
    cluster.apply()
    team.reaches("Stalled", "Simulated")


def test_quota_scalers_own_fields_are_accepted(rig):
    direction = {"selectPolicy": "Max", "policies": [{"method": "Memory", "value": 100}]}
    spec = {"resourceQuota": "other", "behavior": {"scaleUp": direction, "scaleDown": direction}}
    stored = rig.apply(kinds.QUOTA_AUTOSCALER, "ported", "default", spec=spec)["spec"]
    assert (stored["minCpu"], stored["maxMemory"], stored["cpuLimitRatio"]) == ("400m", "150G", 10)
