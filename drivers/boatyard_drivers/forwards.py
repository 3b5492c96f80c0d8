"""The loopback ports that lead into a guest."""

import asyncio
import random
import socket
from collections.abc import Mapping

from tenacity import retry, retry_if_exception_type, stop_after_delay

from boatyard_drivers.protocol import API_PORT, MESH_PORT, SSH_PORT, DriverError, HostUnfit
from boatyard_drivers.sockets import LOOPBACK, candidate_ports, connect_tcp

GUEST_ADDRESS = "10.0.2.15"
HOST_ADDRESS = "10.0.2.2"
"""The host's loopback, as a guest sees it."""
DNS_ADDRESS = "10.0.2.3"
PROTOCOLS = {SSH_PORT: "tcp", API_PORT: "tcp", MESH_PORT: "udp"}


def rule(guest_port: int, host_port: int, mesh_address: str | None) -> str:
    """In the form of QEMU's hostfwd."""
    bound = _bound(guest_port, mesh_address)
    return f"{PROTOCOLS[guest_port]}:{bound}:{host_port}-{GUEST_ADDRESS}:{guest_port}"


def mesh_endpoint(ports: Mapping[int, int], mesh_address: str | None) -> str:
    return f"{mesh_address or HOST_ADDRESS}:{ports[MESH_PORT]}"


def check_address(mesh_address: str | None) -> None:
    if mesh_address and not _is_free(mesh_address, 0, "udp"):
        raise HostUnfit(f"This computer has no address {mesh_address}. Correct or remove the Host's address.")


def choose(previous: Mapping[int, int], reserved: set[int], mesh_address: str | None) -> dict[int, int]:
    """Keeps each previous port that is still free. `reserved` are those of machines that may wake."""
    chosen: dict[int, int] = {}
    for guest, protocol in PROTOCOLS.items():
        avoided = (reserved - {previous.get(guest)}) | set(chosen.values())
        address = _bound(guest, mesh_address)
        for port in candidate_ports(previous.get(guest, 0)):
            if port not in avoided and _is_free(address, port, protocol):
                chosen[guest] = port
                break
        else:
            raise DriverError(f"No port on {address} is free. Is its interface up?")
    return chosen


# QEMU listens with a backlog of one. The kernel would try a dropped connection again only after a second.
@retry(retry=retry_if_exception_type(TimeoutError), stop=stop_after_delay(10), reraise=True)
async def connect(port: int) -> socket.socket:
    async with asyncio.timeout(random.uniform(0.02, 0.2)):
        return await connect_tcp(LOOPBACK, port)


def _bound(guest_port: int, mesh_address: str | None) -> str:
    return mesh_address if mesh_address and guest_port == MESH_PORT else LOOPBACK


def _is_free(address: str, port: int, protocol: str) -> bool:
    with socket.socket(type=socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, protocol == "tcp")
        try:
            probe.bind((address, port))
        except OSError:
            return False
    return True
