"""Who may ask for a port of the gateway's machine by number. Others get whatever is free."""

import os
import re
from collections import defaultdict
from typing import Self

from boatyard.controllers.settings import gateway_address
from boatyard.errors import BoatyardError
from boatyard.policy import addresses

VARIABLE = "BOATYARD_HOST_PORTS"
EVERYONE = "*"
_GRANT = r"(\*|[a-z0-9][-a-z0-9]*)=([0-9]{1,5})(?:-([0-9]{1,5}))?"


class Grants:
    def __init__(self, text: str) -> None:
        self._ranges: defaultdict[str, list[range]] = defaultdict(list)
        for grant in filter(None, map(str.strip, text.split(","))):
            match = re.fullmatch(_GRANT, grant)
            if not match or not 1 <= int(match[2]) <= int(match[3] or match[2]) <= 65535:
                raise BoatyardError(
                    f'{VARIABLE} cannot have "{grant}": write it as in payments=8000-8099,search=8443.'
                )
            self._ranges[match[1]].append(range(int(match[2]), int(match[3] or match[2]) + 1))

    @classmethod
    def from_environment(cls) -> Self:
        """A gateway on loopback serves one machine's user, whose namespace is `default`."""
        return cls(os.environ.get(VARIABLE, "default=1-65535" * addresses.is_local(gateway_address())))

    def of(self, namespace: str) -> list[range]:
        return [*self._ranges.get(namespace, ()), *self._ranges.get(EVERYONE, ())]
