from boatyard.api.host import Host
from boatyard.api.machine import Amount
from boatyard.api.quantity import GI
from boatyard.policy.capacity import Load, shortage
from boatyard_drivers.protocol import HostReport


def lack(free_disk, saves):
    host = Host.model_validate({"metadata": {"name": "a"}, "spec": {"driver": "any"}})
    report = HostReport(accelerator="kvm", cpus=8, memory=32 * GI, free_memory=32 * GI, free_disk=free_disk)
    machine = Amount(cpus=2, memory=24 * GI)
    return shortage(host, report, Load(), Load(machine, machine, 1), saves=saves)


def test_disk_is_kept_for_memory_only_where_memory_can_be_saved():
    assert lack(20 * GI, saves=True) == "25Gi of free disk, to save what runs"
    assert lack(20 * GI, saves=False) is None
    assert lack(GI // 2, saves=False) == "1Gi of free disk"
