"""Logs in to a remote host with the Host's key, and only if it has the pinned host key."""

import io
import logging
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import paramiko

from boatyard_drivers.protocol import DriverError, HostUnfit

PRIVATE_KEY, HOST_KEY = "ssh-privatekey", "ssh-host-publickey"
SECONDS = 20

# paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Login:
    user: str
    host: str
    port: int


def log_in(login: Login, credentials: Mapping[str, str]) -> paramiko.SSHClient:
    if not {PRIVATE_KEY, HOST_KEY} <= credentials.keys():
        raise HostUnfit(
            f"Logging in over SSH needs a secretRef, to a Secret with the keys {PRIVATE_KEY} and {HOST_KEY}."
        )
    private, pinned = _private_key(credentials[PRIVATE_KEY]), _host_key(credentials[HOST_KEY])
    client = paramiko.SSHClient()
    name = login.host if login.port == 22 else f"[{login.host}]:{login.port}"
    client.get_host_keys().add(name, pinned.get_name(), pinned)
    try:
        try:
            client.connect(
                login.host,
                login.port,
                login.user,
                pkey=private,
                sock=_dial(login),
                allow_agent=False,
                look_for_keys=False,
                timeout=SECONDS,
            )
        except BaseException:
            client.close()
            raise
    except paramiko.BadHostKeyException as error:
        raise HostUnfit(
            f"{login.host} has the host key {error.key.fingerprint}, not the one in {HOST_KEY}. "
            "If its key was changed on purpose, put the new one in the Host's Secret."
        ) from None
    except paramiko.AuthenticationException:
        raise HostUnfit(
            f"{login.host} refuses the key in {PRIVATE_KEY}. Add it to the authorized_keys of {login.user}."
        ) from None
    except (paramiko.SSHException, OSError, EOFError, UnicodeError) as error:  # The last is a bad name.
        raise DriverError(f"No SSH connection to {login.host}, port {login.port}: {error}") from None
    return client


def _dial(login: Login) -> socket.socket:
    stream = socket.create_connection((login.host, login.port), SECONDS)
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return stream


def _private_key(text: str) -> paramiko.PKey:
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        with suppress(Exception):  # paramiko has no one error for a key that it cannot read.
            return kind.from_private_key(io.StringIO(text))
    raise HostUnfit(f"{PRIVATE_KEY} in the Host's Secret must be an SSH private key with no passphrase.")


def _host_key(text: str) -> paramiko.PKey:
    with suppress(Exception):
        if entry := paramiko.hostkeys.HostKeyEntry.from_line(f"host {text.strip()}"):
            return entry.key
    raise HostUnfit(
        f"{HOST_KEY} in the Host's Secret must be the line in the host's /etc/ssh/ssh_host_ed25519_key.pub."
    )
