"""The options of a Host whose driver is `sim`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from boatyard_drivers import rules
from boatyard_drivers.protocol import HostUnfit

OPERATIONS = (
    "probe",
    "fence",
    "create",
    "get",
    "list",
    "set_power",
    "shut_down",
    "resize",
    "mark",
    "destroy",
    "console",
    "connect",
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "": 1}


@dataclass(frozen=True)
class Options:
    create_delay: float
    failure_rates: Mapping[str, float]
    seed: str
    isolates: bool
    most_machines: int | None

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        rules.check_options("sim", options, "createDelay", "failureRate", "seed", "isolates", "mostMachines")
        rates = options.get("failureRate", {})
        if not isinstance(rates, Mapping):
            rates = dict.fromkeys(OPERATIONS, rates)
        isolates, most = options.get("isolates", True), options.get("mostMachines")
        if not isinstance(isolates, bool):
            raise HostUnfit(f'isolates is "{isolates}". Write true or false.')
        if most is not None and not (type(most) is int and most > 0):
            raise HostUnfit(f'mostMachines is "{most}". Write a whole number from 1 up.')
        return cls(
            create_delay=_delay(options.get("createDelay", 0)),
            failure_rates={checked_operation(name): _rate(rate) for name, rate in rates.items()},
            seed=str(options.get("seed", 0)),
            isolates=isolates,
            most_machines=most,
        )


def checked_operation(name: str) -> str:
    if name not in OPERATIONS:
        raise HostUnfit(f'The sim driver has no operation "{name}". It has: {", ".join(OPERATIONS)}.')
    return name


def _delay(value: object) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(ms|s|m|)", str(value))
    if not match:
        raise HostUnfit(f'createDelay "{value}" is not a duration. Write 200ms, 2s or a number of seconds.')
    return float(match[1]) * _SECONDS[match[2]]


def _rate(value: object) -> float:
    try:
        rate = float(str(value))
    except ValueError:
        rate = math.nan
    if not 0 <= rate <= 1:
        raise HostUnfit(f'failureRate "{value}" is not a share of calls. Write a number from 0 to 1.')
    return rate
