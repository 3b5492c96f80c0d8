"""The Ethernet frames that a guest may send."""

from collections.abc import Sequence
from ipaddress import IPv4Address
from socket import IPPROTO_TCP, IPPROTO_UDP

from boatyard_drivers import forwards
from boatyard_drivers.fence.bpf import Field, allowing
from boatyard_drivers.protocol import API_PORT, MESH_PORT, SSH_PORT
from boatyard_drivers.sockets import STABLE_PORTS

_ETHER_TYPE = Field(12, 2)
_VERSION_AND_LENGTH = Field(14, 1)
_FRAGMENT = Field(20, 2, mask=0x3FFF)
_PROTOCOL = Field(23, 1)
_DESTINATION = Field(30, 4)
_FROM_PORT = Field(34, 2)
_TO_PORT = Field(36, 2)
_UDP_LENGTH = Field(38, 2)
_WIREGUARD_TYPE = Field(42, 4)
_ACK_OR_RESET = Field(47, 1, mask=0x14)

# QEMU, or the host's kernel, takes 0/8, 127/8, parts of 10.0.2/24, multicast and broadcast to mean the host
# itself. 169.254/16 is where a cloud serves the host's own credentials.
_OUTSIDE = [
    range(int(IPv4Address(first)), int(IPv4Address(last)) + 1)
    for first, last in (
        ("1.0.0.0", "10.0.1.255"),
        ("10.0.3.0", "126.255.255.255"),
        ("128.0.0.0", "169.253.255.255"),
        ("169.255.0.0", "223.255.255.255"),
    )
]


def program(allowed_ports: Sequence[int]) -> bytes:
    # IP options would move the ports, and a later fragment could overwrite them.
    ipv4 = [_ETHER_TYPE.among(0x0800), _VERSION_AND_LENGTH.among(0x45)]
    whole = [*ipv4, _FRAGMENT.among(0)]
    to_host = [*whole, _DESTINATION.among(int(IPv4Address(forwards.HOST_ADDRESS)))]
    to_resolver = [*whole, _DESTINATION.among(int(IPv4Address(forwards.DNS_ADDRESS)))]

    arp = [_ETHER_TYPE.among(0x0806)]
    outbound = [*ipv4, _DESTINATION.within(*_OUTSIDE)]
    dns = [*to_resolver, _PROTOCOL.among(IPPROTO_TCP, IPPROTO_UDP), _TO_PORT.among(53)]
    allowed = [*to_host, _PROTOCOL.among(IPPROTO_TCP), _TO_PORT.among(*allowed_ports)]
    # QEMU opens no connection for a segment with either flag.
    reply = [
        *to_host,
        _PROTOCOL.among(IPPROTO_TCP),
        _FROM_PORT.among(SSH_PORT, API_PORT),
        _ACK_OR_RESET.within(range(1, 0x100)),
    ]
    # To another guest's forwarded port. WireGuard is silent to all but its own cluster.
    mesh = [
        *to_host,
        _PROTOCOL.among(IPPROTO_UDP),
        _FROM_PORT.among(MESH_PORT),
        _TO_PORT.within(STABLE_PORTS),
        _UDP_LENGTH.within(range(40, 0x10000)),
        _WIREGUARD_TYPE.among(*(kind << 24 for kind in (1, 2, 3, 4))),
    ]
    return allowing([reply, outbound, mesh, allowed, dns, arp])
