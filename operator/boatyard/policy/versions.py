"""Which Kubernetes versions answer a request, and which can follow which."""

from boatyard.api.versions import numbers


def satisfies(version: str, asked: str | None) -> bool:
    return asked is None or numbers(version)[: len(numbers(asked))] == numbers(asked)


def can_upgrade(running: str, target: str) -> bool:
    return numbers(running) <= numbers(target) and numbers(target)[1] <= numbers(running)[1] + 1
