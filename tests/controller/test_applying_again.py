"""Git applies the same manifests again and again, over a cluster that has since changed by itself."""

import json

from tests.controller import sim


def test_applying_again_undoes_neither_autoscaling_nor_a_scheduled_stop(rig, cluster):
    def apply(*options, **annotations):
        metadata = {"name": cluster.name, "namespace": cluster.namespace, "annotations": annotations}
        spec = {"power": "Running", "nodePools": [{"name": "workers", "minReplicas": 0, "maxReplicas": 2}]}
        body = {"apiVersion": "boatyard.dev/v1alpha1", "kind": "Cluster", "metadata": metadata, "spec": spec}
        rig.kubectl("apply", *options, "-f-", input=json.dumps(body))

    def changes_nothing(power, **annotations):
        def state():
            machines = [sim.machine(rig, each) for each in cluster.ready(power).machine_ids()]
            return cluster.body["metadata"]["generation"], cluster.status["schedule"], machines

        before = state()
        apply(**annotations)
        apply("--server-side", **annotations)
        # A misspelt annotation shows when the controller has looked again.
        cluster.annotate(probe=power).until(lambda body: "boatyard.dev/probe" in str(body["status"]))
        cluster.annotate(probe=None).until(lambda body: "boatyard.dev/probe" not in str(body["status"]))
        assert len(before[2]) == 2
        assert state() == before

    apply()
    with sim.inside(cluster.ready()) as inside:
        inside.unschedulable = [sim.pod("a", "600m")]
    cluster.ready(nodes="2/2")
    changes_nothing("Running")
    stop = {"boatyard.dev/stop-at": "2020-01-01T00:00:00Z"}
    apply(**stop)
    changes_nothing("Stopped", **stop)
