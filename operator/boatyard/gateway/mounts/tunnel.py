"""Makes a file server's socket appear in a guest, with the system's ssh."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

from boatyard.gateway.mounts.children import child
from boatyard.gateway.mounts.protocol import Share
from boatyard_drivers.files import write_atomically

SOCKET = "files.sock"
_ATTACHED = "attached"
_OPTIONS = (
    "ProxyCommand=-",  # Standard input and output are the connection.
    "Ciphers=aes128-gcm@openssh.com",  # The quickest for a guest.
    "IdentityFile=key",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "UserKnownHostsFile=known_hosts",
    "GlobalKnownHostsFile=none",
    "BatchMode=yes",
    "UpdateHostKeys=no",
    "ExitOnForwardFailure=yes",
    "ConnectTimeout=10",
    "LogLevel=ERROR",
    # These find a connection that the guest has forgotten, and never give up on a guest that is paused.
    "ServerAliveInterval=30",
    "ServerAliveCountMax=1000000",
)
# sshd will not replace a socket, hence the rename. The command lasts as long as the connection.
_ATTACH = f'mv --force "$2" "$1" && echo {_ATTACHED} >&2 && exec setpriv --pdeathsig KILL sleep infinity'


async def hold(stream: socket.socket, share: Share, folder: Path, attached: Callable[[], None]) -> str:
    """For as long as the connection lasts. Returns ssh's last words. SOCKET is in the folder."""
    write_atomically(folder / "key", share.keys.client, durable=False)
    write_atomically(folder / "known_hosts", f"guest {share.keys.host}\n", durable=False)
    fresh = f"{share.guest_socket}.{secrets.token_hex(4)}"
    command = (
        *("ssh", "-F", "none", "-nT", *(f"-o{option}" for option in _OPTIONS)),
        *("-R", f"{fresh}:./{SOCKET}", "root@guest", f"set -- {share.guest_socket} {fresh}; {_ATTACH}"),
    )
    async with child(
        *command, cwd=folder, stdin=stream, stdout=stream, stderr=asyncio.subprocess.PIPE
    ) as ssh:
        assert ssh.stderr
        words = ""
        while said := await ssh.stderr.read(4096):
            words = said.decode(errors="replace").strip()[-300:]
            if words.endswith(_ATTACHED):
                attached()
            await asyncio.sleep(0.05)  # A guest that talks without end must not keep the gateway busy.
        return words
