"""Objects that the API stores and Boatyard cannot use. None of them may hold up another."""

from boatyard.kube import kinds
from tests.rig import Handle, eventually


def test_a_cluster_that_the_models_refuse_holds_up_no_other(rig, cluster):
    def set_delete_at(moment):
        patch = {"status": {"deleteAt": moment}}
        rig.patch(kinds.CLUSTER, cluster.name, cluster.namespace, patch, subresource="status")

    machines = cluster.apply().ready().machine_ids()
    set_delete_at("0000-01-01T00:00:00Z")  # Go has a year 0, and Python has none.
    (event,) = eventually(lambda: rig.events(cluster.namespace, "Unreadable"))
    assert "status.deleteAt" in event["message"]
    Handle(rig, cluster.namespace, "other").apply().ready()
    set_delete_at(None)
    assert cluster.change(power="Paused").ready("Paused").machine_ids() == machines


def test_a_quota_with_an_absurd_size_still_admits_and_counts_machines(rig, cluster):
    rig.apply(
        kinds.RESOURCE_QUOTA, "vast", cluster.namespace, spec={"hard": {"boatyard.dev/memory": "1e200"}}
    )
    cluster.apply().ready()
    used = {"boatyard.dev/memory": "2Gi"}
    eventually(lambda: rig.get(kinds.RESOURCE_QUOTA, "vast", cluster.namespace)["status"].get("used") == used)


def test_a_secret_that_is_not_text_is_named(rig, cluster):
    metadata = {"labels": {"boatyard.dev/secret": "proxy"}}
    rig.apply(kinds.SECRET, "login", cluster.namespace, metadata=metadata, data={"username": "//5tAGUA"})
    cluster.apply({"proxy": {"httpsProxy": "http://proxy.test", "secretRef": {"name": "login"}}})
    assert f'"username" of the Secret {cluster.namespace}/login' in cluster.reaches(
        "Stalled", "SecretUnreadable"
    )
