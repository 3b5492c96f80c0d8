"""Makes machines, and runs commands in real guests."""

import asyncio
import io
import secrets
import socket
from contextlib import asynccontextmanager, suppress

import paramiko
import psutil

from boatyard.bootstrap.keys import ClusterKeys
from boatyard_drivers.protocol import SSH_PORT, MachineRequest, Size

KEYS = ClusterKeys.generate("contract")
SIZE = Size(cpus=1, memory=512 << 20, disk=4 << 30)
HOSTNAME = "under-test"
AWKWARD = "a,file=b \"c\" 'd' $(e) <&> 船\n" * 7
"""A directory's name, which is also too long for a Unix socket's address."""
_CLIENT = paramiko.Ed25519Key.from_private_key(io.StringIO(KEYS.ssh_client))
_HOST = paramiko.Ed25519Key.from_private_key(io.StringIO(KEYS.ssh_host))


def request_for(image, **changes):
    seed = {
        "/etc/ssh/ssh_host_ed25519_key": KEYS.ssh_host,
        "/root/.ssh/authorized_keys": f"ssh-ed25519 {_CLIENT.get_base64()}\n",
        "/etc/hostname": f"{HOSTNAME}\n",
    }
    fields = {"id": f"m-{secrets.token_hex(6)}", "installation": "ours", "cluster": "contract", "size": SIZE}
    return MachineRequest(image=image, seed=seed, **fields | changes)


@asynccontextmanager
async def closing(driver):
    try:
        yield driver
    finally:
        await driver.close()


async def answering(driver, machine_id):
    """A stream to the SSH port, once something there speaks. Nothing is taken from it."""
    while True:
        stream = await driver.connect(machine_id, SSH_PORT)
        stream.settimeout(1)
        with suppress(OSError):
            if await asyncio.to_thread(stream.recv, 1, socket.MSG_PEEK):
                return stream
        stream.close()
        await asyncio.sleep(0.1)


async def shell(driver, machine_id, command):
    def run(stream):
        with paramiko.Transport(stream) as transport:
            transport.connect(hostkey=_HOST, username="root", pkey=_CLIENT)
            channel = transport.open_session()
            channel.set_combine_stderr(True)
            channel.exec_command(command)
            output = channel.makefile().read().decode().strip()
            assert channel.recv_exit_status() == 0, output
            return output

    return await asyncio.to_thread(run, await answering(driver, machine_id))


def qemus(machine_id):
    """Found without the driver's help."""
    every = psutil.process_iter(["cmdline"])
    return [each for each in every if machine_id in (each.info["cmdline"] or [])]
