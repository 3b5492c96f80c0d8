"""Where apps are published. On Linux all of 127.0.0.0/8 is loopback, so each can have its own address."""

import hashlib
from ipaddress import IPv4Address


def is_local(gateway: str) -> bool:
    return IPv4Address(gateway).is_loopback


def of_cluster(gateway: str, identity: str) -> str:
    return _own(gateway, identity)


def of_service(gateway: str, identity: str, namespace: str, name: str) -> str:
    return _own(gateway, f"{identity}/{namespace}/{name}")


def _own(gateway: str, seed: str) -> str:
    """If two ever coincide, their ports clash as any others do. Systems use the low ones, as 127.0.0.53."""
    if not is_local(gateway):
        return gateway
    second, third, fourth = hashlib.sha256(seed.encode()).digest()[:3]
    return f"127.{16 + second % 224}.{third}.{1 + fourth % 254}"
