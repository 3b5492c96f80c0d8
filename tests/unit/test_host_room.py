import asyncio

from boatyard.api.host import Host
from boatyard.api.machine import Amount
from boatyard.api.quantity import GI
from boatyard.controllers import pace
from boatyard.policy.capacity import Load, shortage
from boatyard_drivers.protocol import HostReport

HOST = Host.model_validate({"metadata": {"name": "one", "uid": "1"}, "spec": {"driver": "qemu"}})
TWO_GI = Load(awake=Amount(cpus=1, memory=2 * GI), machines=1)


def test_a_machine_starts_only_if_all_that_run_could_still_be_saved():
    def with_free(disk):
        report = HostReport(accelerator="kvm", cpus=8, memory=64 * GI, free_memory=64 * GI, free_disk=disk)
        return shortage(HOST, report, TWO_GI, TWO_GI)

    assert with_free(5 * GI) is None
    assert "5Gi of free disk" in with_free(5 * GI - 1)


async def test_a_host_starts_a_few_at_a_time_and_one_that_hangs_gives_up_its_turn(monkeypatch):
    monkeypatch.setattr(pace, "LONGEST_TURN_SECONDS", 0.05)
    host, begun, all_begun = pace.Pace(), [], asyncio.Event()

    async def start():
        async with host.turn():
            begun.append(None)
            if len(begun) > pace.AT_ONCE:
                all_begun.set()
            await all_begun.wait()

    starts = asyncio.gather(*(start() for _ in range(pace.AT_ONCE + 1)))
    await asyncio.sleep(0)
    assert len(begun) == pace.AT_ONCE
    await asyncio.wait_for(starts, 10)
