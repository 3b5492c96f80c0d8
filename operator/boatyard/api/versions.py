"""Kubernetes versions, as things that can be compared."""


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.removeprefix("v").split(".")))
