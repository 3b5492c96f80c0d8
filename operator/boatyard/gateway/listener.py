"""A port that accepts connections."""

import asyncio
import errno
import socket
from collections.abc import Callable
from ipaddress import IPv4Address

from boatyard.errors import BoatyardError
from boatyard_drivers.sockets import candidate_ports


class Listener:
    def __init__(
        self, address: str, wanted: int, accepted: Callable[[socket.socket], None], *, exact: bool = False
    ) -> None:
        """Unless `exact`, it takes another port if the wanted one cannot be had."""
        self._socket = _listen(address, wanted, exact)
        self._socket.setblocking(False)
        self._accepted = accepted
        self._loop = asyncio.get_running_loop()
        self.port: int = self._socket.getsockname()[1]
        self._watch()

    def close(self) -> None:
        self._loop.remove_reader(self._socket)
        self._socket.close()

    def _watch(self) -> None:
        if self._socket.fileno() >= 0:
            self._loop.add_reader(self._socket, self._accept)

    def _accept(self) -> None:
        try:
            client, _ = self._socket.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:  # Out of descriptors or memory: asking again at once would spin.
            self._loop.remove_reader(self._socket)
            self._loop.call_later(0.2, self._watch)
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._accepted(client)


def _listen(address: str, wanted: int, exact: bool) -> socket.socket:
    if not 0 <= wanted <= 65535:
        raise BoatyardError(f"{wanted} is not a port. Use 1 to 65535, or 0 for any.")
    try:
        IPv4Address(address)  # Any other text would be looked up as a name, and hold up every cluster.
    except ValueError:
        raise BoatyardError(f"{address!r} is not an IPv4 address.") from None
    for port in candidate_ports(wanted):
        try:
            return socket.create_server((address, port), backlog=socket.SOMAXCONN)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise BoatyardError(f"Cannot listen on {address}: {error.strerror}.") from error
            if exact:
                why = "is in use" if error.errno == errno.EADDRINUSE else "is for root only"
                raise BoatyardError(f"{address}:{port} {why}.") from error
    raise BoatyardError(f"No port on {address} is free. Delete some clusters.")
