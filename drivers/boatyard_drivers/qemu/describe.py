"""What a machine is now. It takes no lock, so any process can ask at any time."""

from boatyard_drivers import forwards
from boatyard_drivers.protocol import Machine, Power
from boatyard_drivers.qemu import console, saved
from boatyard_drivers.qemu.folder import Folder
from boatyard_drivers.qemu.power import observe


async def describe(folder: Folder) -> Machine:
    power = await observe(folder)
    record, launch = folder.record(), folder.launch()
    console.trim(folder)
    return record.machine(
        folder.id,
        power,
        complete=folder.complete.exists(),
        saved=power is Power.STOPPED and saved.is_sealed(folder),
        boot=launch.boot.id if launch else "",
        run=folder.run(),
        memory_lost=launch.boot.memory_lost if launch else "",
        mesh_endpoint=forwards.mesh_endpoint(launch.ports, launch.mesh_address) if launch else "",
    )
