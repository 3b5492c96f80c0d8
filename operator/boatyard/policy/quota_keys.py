"""The keys of a ResourceQuota, grouped into the things that are sized."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from boatyard.api import quantity
from boatyard.api.quotaautoscaler import QuotaAutoscalerSpec
from boatyard.policy import machine_quota
from boatyard.policy.quota_size import Rules

MILLICORE, MEGABYTE = Fraction(1, 1000), Fraction(10**6)

Amounts = Mapping[str, Fraction]


@dataclass(frozen=True)
class Dimension:
    """One size, and the keys that follow it."""

    name: str
    factors: Mapping[str, int]
    """Each key is so many times the size. The first tells the size."""
    rules: Rules

    def size_in(self, hard: Amounts) -> Fraction:
        key, factor = next(iter(self.factors.items()))
        return hard[key] if factor == 1 else self.rules.round_up(hard[key] / factor)

    def size_for(self, amounts: Amounts) -> Fraction:
        """The smallest size that holds these amounts."""
        return max(amounts.get(key, Fraction()) / factor for key, factor in self.factors.items())

    def keys_at(self, size: Fraction, hard: Amounts, used: Amounts) -> dict[str, Fraction]:
        """No key is lowered below its own use."""
        return {key: max(size * factor, min(hard[key], used[key])) for key, factor in self.factors.items()}

    def spell(self, amount: Fraction) -> str:
        amount = min(amount, quantity.LARGEST)
        if self.rules.unit != MEGABYTE:
            millicores = math.ceil(amount / MILLICORE)
            return f"{millicores}m" if millicores % 1000 else str(millicores // 1000)
        if amount and amount % MEGABYTE == 0:
            return f"{amount // MEGABYTE}M"
        return quantity.binary(math.ceil(amount))


def dimensions(spec: QuotaAutoscalerSpec, hard: Amounts) -> list[Dimension]:
    """Those that the quota has keys for."""
    cpu = _rules(spec, "cpu", MILLICORE, spec.min_cpu, spec.max_cpu, spec.min_cpu_step, spec.max_cpu_step)
    memory = _rules(
        spec, "memory", MEGABYTE, spec.min_memory, spec.max_memory, spec.min_memory_step, spec.max_memory_step
    )
    known = [
        Dimension("cpu", {"requests.cpu": 1, "cpu": 1, "limits.cpu": spec.cpu_limit_ratio}, cpu),
        Dimension("memory", {"limits.memory": 1, "requests.memory": 1, "memory": 1}, memory),
    ]
    if spec.cluster_ref is None:
        known += [
            Dimension(machine_quota.CPU, {machine_quota.CPU: 1}, _in_units(cpu, Fraction(1))),
            Dimension(machine_quota.MEMORY, {machine_quota.MEMORY: 1}, memory),
        ]
    return [
        replace(each, factors=present)
        for each in known
        if (present := {key: factor for key, factor in each.factors.items() if key in hard})
    ]


def _rules(spec: QuotaAutoscalerSpec, method: str, unit: Fraction, *amounts: str | int) -> Rules:
    least, most, least_step, most_step = map(quantity.parse, amounts)
    up, down = spec.behavior.scale_up.percent(method), spec.behavior.scale_down.percent(method)
    rules = _in_units(Rules(unit, least, most, least_step, most_step, up, down), unit)
    # A bound of 16Gi must hold 16Gi, so memory's are rounded only to bytes.
    in_bytes = replace(rules, least=Fraction(math.floor(least)), most=Fraction(math.floor(most)))
    return rules if method == "cpu" else in_bytes


def _in_units(rules: Rules, unit: Fraction) -> Rules:
    rules = replace(rules, unit=unit)
    most = rules.round_down(rules.most)
    return replace(
        rules,
        least=min(rules.round_up(rules.least), most),
        most=most,
        least_step=rules.round_up(rules.least_step),
        most_step=rules.round_down(rules.most_step),
    )
