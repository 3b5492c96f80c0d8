"""The filter, as the kernel runs it. These frames go no further than the other end of a socket pair."""

import socket
import struct
from ipaddress import IPv4Address, IPv4Network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boatyard_drivers.fence import frames, wiring
from boatyard_drivers.fence.pair import filtered_pair

HOST, RESOLVER, ELSEWHERE = "10.0.2.2", "10.0.2.3", "192.0.2.1"
ALLOWED = (5000, 65535)
FIN, SYN, RESET, PUSH, ACK = 1, 2, 4, 8, 16
HANDSHAKE = b"\x01\0\0\0" + bytes(144)
THE_HOSTS_OWN = ("0.0.0.0/8", "10.0.2.0/24", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3")


def ethernet(kind, payload):
    return bytes(12) + struct.pack("!H", kind) + payload


def ip(to, protocol, payload, *, fragment=0x4000, options=b""):
    size = 20 + len(options)
    header = struct.pack("!BxHxxHBBxx", 0x40 | size // 4, size + len(payload), fragment, 64, protocol)
    return ethernet(0x0800, header + bytes([10, 0, 2, 15]) + IPv4Address(to).packed + options + payload)


def tcp(to, port, flags=SYN, source=40000, **details):
    return ip(to, socket.IPPROTO_TCP, struct.pack("!HH8xBB6x", source, port, 0x50, flags), **details)


def udp(to, port, data=HANDSHAKE, source=51820, length=None, **details):
    header = struct.pack("!HHHxx", source, port, length or 8 + len(data))
    return ip(to, socket.IPPROTO_UDP, header + data, **details)


def passes(frame, allowed=ALLOWED):
    guest, host = filtered_pair(frames.program(allowed))
    with guest, host:
        guest.send(frame)
        try:
            assert host.recv(1 << 16, socket.MSG_DONTWAIT) == frame
        except BlockingIOError:
            return False
        return True


NEEDED = {
    "arp": ethernet(0x0806, bytes(28)),
    "outbound": tcp(ELSEWHERE, 443),
    "outbound ping": ip(ELSEWHERE, socket.IPPROTO_ICMP, bytes(8)),
    "outbound last fragment": ip(ELSEWHERE, socket.IPPROTO_UDP, b"x", fragment=185),
    "dns": udp(RESOLVER, 53, bytes(12), source=40000),
    "dns over tcp": tcp(RESOLVER, 53),
    "allowed port": tcp(HOST, 5000),
    "accepting ssh": tcp(HOST, 40000, SYN | ACK, source=22),
    "answering the api": tcp(HOST, 40000, PUSH | ACK, source=6443),
    "refusing": tcp(HOST, 40000, RESET, source=6443),
    "wireguard handshake": udp(HOST, 20000),
    "wireguard keepalive": udp(HOST, 29999, b"\x04" + bytes(31)),
}
FORBIDDEN = {
    "empty": b"",
    "cut short": tcp(HOST, 5000)[:37],
    "another port": tcp(HOST, 5001),
    "another guest's forward": tcp(HOST, 20000),
    "an open connection to a port that is no longer allowed": tcp(HOST, 5001, ACK),
    "allowed port at loopback's own address": tcp("127.0.0.1", 5000),
    "allowed port over udp": udp(HOST, 5000),
    "another port of the resolver": tcp(RESOLVER, 5000),
    "dns to the host": udp(HOST, 53),
    "tftp": udp(HOST, 69),
    "ping": ip(HOST, socket.IPPROTO_ICMP, bytes(40)),
    "not wireguard": udp(HOST, 20000, b"stats\r\n" * 9),
    "wireguard's type beyond the datagram": udp(HOST, 20000, length=8),
    "wireguard from another port": udp(HOST, 20000, source=40000),
    "wireguard below the forwards": udp(HOST, 19999),
    "wireguard above the forwards": udp(HOST, 30000),
    "options that look like an allowed port": tcp(HOST, 5001, options=struct.pack("!HH", 0, 5000)),
    "first fragment": tcp(HOST, 5000, fragment=0x2000),
    "later fragment": tcp(HOST, 5000, fragment=1),
    "vlan": ethernet(0x8100, b"\0\x01" + tcp(ELSEWHERE, 443)[12:]),
    "ipv6": ethernet(0x86DD, tcp(ELSEWHERE, 443)[14:]),
}


@pytest.mark.parametrize("name", NEEDED)
def test_what_a_node_needs_passes_unchanged(name):
    assert passes(NEEDED[name])


@pytest.mark.parametrize("name", FORBIDDEN)
def test_anything_else_for_the_host_is_dropped(name):
    assert not passes(FORBIDDEN[name])


def test_a_forwarded_port_can_answer_but_never_call():
    passed = [flags for flags in range(256) if passes(tcp(HOST, 5001, flags, source=22))]
    assert passed == [flags for flags in range(256) if flags & (ACK | RESET)]


EDGES = [
    (int(edge) + step) % 2**32
    for network in map(IPv4Network, THE_HOSTS_OWN)
    for edge in (network[0], network[-1])
    for step in (-1, 0, 1)
]


@given(st.sampled_from(EDGES) | st.integers(0, 2**32 - 1))
def test_an_address_is_reached_unless_it_means_the_host(number):
    own = any(IPv4Address(number) in IPv4Network(network) for network in THE_HOSTS_OWN)
    assert passes(tcp(number, 8080)) == passes(udp(number, 8080)) == (not own)


@pytest.mark.parametrize("allowed", [(), tuple(range(1000, 1128, 2))], ids=["none", "the most"])
def test_exactly_the_listed_ports_are_allowed(allowed):
    assert tuple(port for port in range(998, 1130) if passes(tcp(HOST, port), allowed)) == allowed


def carry_out(commands, parts):
    for name, arguments in commands:
        (parts.add if name == "netdev_add" else parts.remove)(arguments["id"])
        assert sum(part.endswith("host-port") for part in parts) <= 1


@pytest.mark.parametrize("done", range(9))
@pytest.mark.parametrize("wanted", [b"old", b"new"])
def test_a_change_that_was_cut_short_is_finished_or_undone(done, wanted):
    parts = set()
    carry_out(wiring.commands("", b"old"), parts)
    carry_out(wiring.commands(" ".join(parts), b"new")[:done], parts)
    carry_out(wiring.commands(" ".join(parts), wanted), parts)
    fresh = {arguments["id"] for _, arguments in wiring.commands("", wanted)}
    assert len(parts) == 4
    assert {part.split("-")[1] for part in parts} == {part.split("-")[1] for part in fresh}
    assert wiring.commands(" ".join(parts), wanted) == []
