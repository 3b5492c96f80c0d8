"""The ports of one cluster that lead to its apps."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from boatyard.errors import BoatyardError
from boatyard.gateway.listener import Listener
from boatyard.gateway.protocol import Bound, Forward


@dataclass
class _Open:
    forward: Forward
    listener: Listener

    def serves(self, wanted: Forward) -> bool:
        """A port that was given in place of another stays, even once that one is free."""
        ports = [self.listener.port, *([] if wanted.exact else [self.forward.port])]
        return wanted.address == self.forward.address and wanted.port in ports


class Forwards:
    def __init__(self, accepted: Callable[[socket.socket, Forward], None]) -> None:
        self._accepted = accepted
        self._open: dict[str, _Open] = {}
        self.bound: dict[str, Bound] = {}

    def update(self, forwards: Sequence[Forward]) -> tuple[Forward, ...]:
        """Returns them with the ports that they got."""
        wanted = {forward.name: forward for forward in forwards}
        # All closing comes first, so that a port can pass from one forward to another.
        for name, each in list(self._open.items()):
            if name in wanted and each.serves(wanted[name]):
                each.forward = wanted[name]
            else:
                self._open.pop(name).listener.close()
        exact_first = sorted(forwards, key=lambda forward: not forward.exact)
        self.bound = {forward.name: self._bind(forward) for forward in exact_first}
        return tuple(replace(each, port=self.bound[each.name].port or each.port) for each in forwards)

    def _bind(self, forward: Forward) -> Bound:
        def accepted(client: socket.socket) -> None:
            self._accepted(client, self._open[forward.name].forward)

        if forward.name not in self._open:
            try:
                listener = Listener(forward.address, forward.port, accepted, exact=forward.exact)
            except BoatyardError as error:
                return Bound(None, str(error))
            self._open[forward.name] = _Open(forward, listener)
        return Bound(self._open[forward.name].listener.port)
