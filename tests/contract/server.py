"""A plain Debian server in a VM: the only machine that tests point the ssh driver at."""

import asyncio
import socket
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard_drivers.protocol import DriverSettings, MachineRequest, Power, Size
from boatyard_drivers.qemu.driver import QemuDriver
from boatyard_drivers.remote.login import HOST_KEY, PRIVATE_KEY, Login, log_in
from boatyard_drivers.remote.tunnel import relay
from boatyard_drivers.sockets import LOOPBACK
from tests.contract.machines import answering
from tests.contract.server_image import server_image

ID = "server"
SIZE = Size(cpus=2, memory=3 << 30, disk=12 << 30)
HOME = "/var/lib/boatyard-node"
CENSUS = Path(__file__).with_name("census.sh")


class Server:
    def __init__(self, directory, image, keys):
        self._qemu = QemuDriver(DriverSettings(directory=directory, images=image.parent, options={}))
        self._image, self._keys = image.name, keys
        self.credentials = {PRIVATE_KEY: keys.ssh_client, HOST_KEY: ssh_public_half(keys.ssh_host)}
        self.port = self._root = self._at_first = None

    @property
    def options(self):
        return {"host": LOOPBACK, "port": self.port, "user": "admin"}

    async def boot(self):
        seed = {
            "/etc/ssh/ssh_host_ed25519_key": self._keys.ssh_host,
            "/root/.ssh/authorized_keys": ssh_public_half(self._keys.ssh_client),
        }
        names = {"id": ID, "installation": "tests", "cluster": "none"}
        await self._qemu.create(MachineRequest(**names, size=SIZE, image=self._image, seed=seed))
        await self._qemu.set_power(ID, Power.RUNNING)
        with await answering(self._qemu, ID) as stream:
            self.port = stream.getpeername()[1]
        self._root = self._log_in("root")
        self.sh("systemctl is-system-running --wait")

    async def shut_down(self):
        self._root.close()
        await self._qemu.shut_down(ID)

    async def destroy(self):
        await self._qemu.destroy(ID)

    def sh(self, command):
        """As root, and without the driver's help."""
        _, output, errors = self._root.exec_command(command)
        printed = output.read().decode().strip()
        assert output.channel.recv_exit_status() == 0, printed + errors.read().decode()
        return printed

    def runs_a_node(self):
        return bool(self.sh("ps --no-headers -eo cgroup:200 | grep boatyard-node || true"))

    def lend(self, port):
        """Puts that port of the test's loopback on the server's, where it is not counted as a change."""

        def accept(channel, _origin, listener):  # paramiko keeps one handler for all ports.
            stream = socket.create_connection((LOOPBACK, listener[1]))
            threading.Thread(target=relay, args=(stream, channel), daemon=True).start()

        self._root.get_transport().request_port_forward(LOOPBACK, port, accept)
        self._at_first.add(f"port tcp {LOOPBACK}:{port}")

    def take_census(self):
        with closing(self._log_in("admin")) as admin:  # What a first login leaves is not the driver's doing.
            admin.exec_command("sudo true")[1].read()
        self._at_first = self._census()

    def changes(self):
        """Since `take_census`. A kernel module brings new sysctls, so only the first ones are compared."""
        now = self._census()
        added = (f"+ {line}" for line in now - self._at_first if not line.startswith("sysctl "))
        return sorted([*added, *(f"- {line}" for line in self._at_first - now)])

    def _census(self):
        return set(self.sh(CENSUS.read_text()).splitlines())

    def _log_in(self, user):
        return log_in(Login(user, LOOPBACK, self.port), self.credentials)


@contextmanager
def booted_server(directory):
    made = Server(directory, asyncio.run(server_image()), ClusterKeys.generate("server"))
    try:
        asyncio.run(made.boot())
        yield made
    finally:
        asyncio.run(made.destroy())
