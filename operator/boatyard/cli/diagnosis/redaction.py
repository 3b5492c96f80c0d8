"""Takes credentials out of text: those that are known, and whatever looks like one."""

import re
from collections.abc import Iterable

MARK = "[redacted]"
SHORTEST_KNOWN = 6
_RUN = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")
_KEY_END = re.compile(r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]+(?=(?:\\n|\n.{0,200})-----END )")
"""A key's short last line. Its others are long runs, whatever a log puts before each."""
_PATTERNS = (
    r"()\beyJ[\w-]+\.[\w-]+\.[\w-]*",  # a JSON web token
    r"()\b[a-z0-9]{6}\.[a-z0-9]{16}\b",  # a bootstrap token
    r"(://)[^/\s\"]+(?=@)",
    r"(?i)(\b(?:bearer|authorization\W{1,5}basic) +)[\w.~+/=-]{8,}",
    r"""(?i)((?:password|passwd|secret|token|api[-_]?key|access[-_]?key)\\?["']?(?:=|: +|:(?=\\?")))"""
    r"""(?:"[^"\n]*"|'[^'\n]*'|\\"[^"\n]*"|[^\s,]+)""",
)


def redact(text: str, known: Iterable[str]) -> str:
    pieces = {line.strip() for value in known for line in value.splitlines() if not line.startswith("-----")}
    for piece in sorted(pieces, key=len, reverse=True):
        if len(piece) >= SHORTEST_KNOWN:
            text = text.replace(piece, MARK)
    for pattern in _PATTERNS:
        text = re.sub(pattern, rf"\1{MARK}", text)
    text = _RUN.sub(lambda run: MARK if _is_encoded(run[0]) else run[0], text)
    return _KEY_END.sub(MARK, text)


def _is_encoded(run: str) -> bool:
    """Digests and container ids have no capitals. Long names have few, and no digits."""
    capitals = sum(map(str.isupper, run))
    is_mixed = capitals > 0 and any(map(str.islower, run))
    return is_mixed and (capitals * 4 >= len(run) or re.search("[0-9+]", run) is not None)
