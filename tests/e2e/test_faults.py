import pytest

from tests.e2e import workloads
from tests.e2e.real import PATIENCE, RealCluster, real_rig, virtual_machines
from tests.mishaps import Fleet, with_a_home_of_size
from tests.rig import Handle

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1500)]
KEEP_WRITING = "n=0; while sleep 1; do n=$((n+1)); echo $n >>/data/count; busybox sync; done &"
GAPS = "busybox awk '$1 != NR {n++} END {print n+0}' /data/count"


def test_a_live_cluster_comes_through_every_fault_with_its_data(tmp_path):
    with_a_home_of_size("5g", endure, tmp_path)


def endure(directory):
    with real_rig(directory) as rig:
        cluster = RealCluster(rig).apply().ready().load_busybox()
        (machine,) = virtual_machines(rig)
        fleet = Fleet(rig, Handle(rig, "default", patience=PATIENCE))  # It may be Stalled for a while.

        def count():
            cluster.serves("web", "web")
            assert virtual_machines(rig) == [machine]
            assert cluster.sh("web", GAPS) == "0"
            return int(cluster.sh("web", "busybox wc -l </data/count"))

        with fleet.cut_off():
            cluster.deploy(workloads.server("web", KEEP_WRITING, volume=True))
            written = count()
        for mishap in (fleet.kill_programs, fleet.damage_files, fleet.fill_disk):
            mishap()
            before, written = written, count()
            assert written > before, mishap.__name__
