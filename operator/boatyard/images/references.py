"""Image names, spelt out as the kubelet looks them up."""

import re

from boatyard.errors import BoatyardError

SYSTEM = "boatyard.local/"

_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"""(?:(?P<registry>(?:localhost|[-A-Za-z0-9]+(?:\.[-A-Za-z0-9]+)+)(?::[0-9]+)?|[-A-Za-z0-9]+:[0-9]+)/)?
    (?P<path>{_PART}(?:/{_PART})*)
    (?P<tag>:\w[-\w.]{{0,127}})?
    (?P<digest>@sha256:[0-9a-f]{{64}})?""",
    re.VERBOSE | re.ASCII,
)
_ID = re.compile("(sha256:)?[0-9a-f]{12,64}")


def parse(text: str) -> str | None:
    """`app` is `docker.io/library/app:latest`. None if it is no name, which an image's ID is not."""
    match = _REFERENCE.fullmatch(text) if len(text) <= 400 and not is_id(text) else None
    if not match:
        return None
    registry, path = match["registry"] or "docker.io", match["path"]
    if registry in ("docker.io", "index.docker.io"):
        registry, path = "docker.io", path if "/" in path else f"library/{path}"
    return f"{registry}/{path}{match['digest'] or match['tag'] or ':latest'}"


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def full(text: str) -> str:
    if (name := parse(text)) is None:
        raise BoatyardError(
            f'"{text}" cannot name an image. Write it in lower case, as app:1 or example.com/team/app:1.'
        )
    return name


def changeable(text: str) -> str:
    """As `full`, for a name that is about to be given or taken away."""
    if (name := full(text)).startswith(SYSTEM):
        raise BoatyardError(f"Images under {SYSTEM} are the cluster's own, so {name} cannot be changed.")
    return name
