"""What `up` asks of the supervisor, and its answer. Each file has one writer."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self

from boatyard.standalone import layout, processes
from boatyard_drivers.files import write_atomically


@dataclass(frozen=True)
class _File:
    @classmethod
    def read(cls) -> Self:
        """A damaged file, as after a power cut, does no harm: `up` gives its order again."""
        try:
            return cls(**json.loads(layout.read(layout.state() / f"{cls.__name__.lower()}.json")))
        except (ValueError, TypeError):
            return cls()

    def write(self) -> None:
        path = layout.state() / f"{type(self).__name__.lower()}.json"
        write_atomically(path, json.dumps(asdict(self)), durable=False)


@dataclass(frozen=True)
class Order(_File):
    id: str = ""
    programs: list[str] = field(default_factory=list)
    """Those to keep running. Any other is left as it is."""

    @classmethod
    def give(cls, programs: list[str]) -> Self:
        order = cls(os.urandom(8).hex(), programs)
        order.write()
        if supervisor := processes.pid(processes.SUPERVISOR):
            with suppress(ProcessLookupError):
                os.kill(supervisor, processes.NEW_ORDER)
        return order


@dataclass(frozen=True)
class Report(_File):
    order: str = ""
    """The id of the last order acted on."""
    failing: list[str] = field(default_factory=list)
    """Programs that die again and again."""
