"""From the Kubernetes version that a person wrote to one that can be had."""

import re
from collections.abc import Set

from boatyard.api.versions import numbers
from boatyard.errors import BoatyardError, NeedsPerson
from boatyard.sources import programs

DEFAULT = "1.34.3"
OLDEST_MINOR = "1.32"

_VERSION = re.compile(r"v?(1\.(?:0|[1-9][0-9]{0,3})(?:\.(?:0|[1-9][0-9]{0,3}))?)")


async def resolve(version: str | None) -> str:
    """A minor version means its newest patch in the first source that has it, the cache being first."""
    if version is None:
        return DEFAULT
    known = {DEFAULT, *filter(_is_release, programs.cached_kubernetes_versions())}
    wanted = _supported(version)
    if wanted is None:
        raise _unknown(version, known)
    if found := _newest(wanted, known):
        return found

    from boatyard.sources import conda

    known |= set(filter(_is_release, await conda.kubernetes_versions()))
    if found := _newest(wanted, known) or await _newest_upstream(wanted, known):
        return found
    raise _unknown(version, known)


async def _newest_upstream(wanted: str, known: Set[str]) -> str | None:
    from boatyard.sources import upstream

    try:
        if _is_release(wanted):
            return wanted if await upstream.has(wanted) else None
        newest = await upstream.newest(wanted) or ""
    except BoatyardError as error:
        raise BoatyardError(
            f"conda-forge has no Kubernetes {wanted} (available: {_listing(known)}). {error}"
        ) from error
    return _newest(wanted, {newest}) if _is_release(newest) else None


def _supported(text: str) -> str | None:
    match = _VERSION.fullmatch(text)
    return match[1] if match and numbers(match[1]) >= numbers(OLDEST_MINOR) else None


def _is_release(text: str) -> bool:
    return text.count(".") == 2 and _supported(text) == text


def _newest(wanted: str, versions: Set[str]) -> str | None:
    return max((v for v in versions if f"{v}.".startswith(f"{wanted}.")), key=numbers, default=None)


def _listing(versions: Set[str]) -> str:
    return ", ".join(sorted(versions, key=numbers))


def _unknown(version: str, known: Set[str]) -> NeedsPerson:
    return NeedsPerson(
        "UnknownVersion",
        f'Kubernetes "{version}" is not available. Choose one of {_listing(known)}, '
        f"or another release from {OLDEST_MINOR} on.",
    )
