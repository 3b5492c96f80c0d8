"""Gives a domain's QEMU both ends of a filtered socket. They must be made on the daemon's own host."""

import inspect
import json
import shlex

import libvirt
import libvirt_qemu

from boatyard_drivers.fence import pair, wiring
from boatyard_drivers.libvirt.link import Link
from boatyard_drivers.protocol import DriverError, HostUnfit
from boatyard_drivers.remote.tunnel import Tunnel

_SECONDS = 60
_RECEIVE = [json.dumps({"execute": "getfd", "arguments": {"fdname": name}}) for name in wiring.ENDS]
_REMOTE_MAIN = """
import subprocess, sys
program, uri, domain, *commands = sys.argv[1:]
for end, command in zip(filtered_pair(bytes.fromhex(program)), commands):
    virsh = ["virsh", "-c", uri, "qemu-monitor-command", domain, "--pass-fds", str(end.fileno()), command]
    if subprocess.call(virsh, pass_fds=[end.fileno()], stdout=subprocess.DEVNULL):
        sys.exit(1)
"""


def check_programs(tunnel: Tunnel) -> None:
    if _complaint(tunnel, "command -v python3 && command -v virsh") is not None:
        raise HostUnfit(
            f"{tunnel.host} needs python3 and virsh, to keep guests off its loopback. "
            "Install them there: sudo apt-get install python3 libvirt-clients"
        )


def hand_over(link: Link, domain: libvirt.virDomain, program: bytes) -> None:
    if link.tunnel:
        line = ["python3", "-I", "-", program.hex(), f"qemu:///{link.scope}", domain.name(), *_RECEIVE]
        complaint = _complaint(link.tunnel, shlex.join(line), inspect.getsource(pair) + _REMOTE_MAIN)
        if complaint is not None:
            raise DriverError(f"{domain.name()} on {link.tunnel.host} was given no network: {complaint}")
        return
    guest, host = pair.filtered_pair(program)
    with guest, host:
        for end, command in zip((guest, host), _RECEIVE, strict=True):
            libvirt_qemu.qemuMonitorCommandWithFiles(domain, command, [end.fileno()])


def _complaint(tunnel: Tunnel, command: str, script: str = "") -> str | None:
    """None if the command succeeds."""
    with tunnel.explained(), tunnel.run(command) as channel:
        channel.settimeout(_SECONDS)
        channel.set_combine_stderr(True)
        channel.sendall(script.encode())
        channel.shutdown_write()
        output = channel.makefile("rb").read().decode(errors="replace")
        return output.strip()[-500:] if channel.recv_exit_status() else None
