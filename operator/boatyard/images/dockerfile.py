"""Which images a Dockerfile draws on."""

import re
from collections.abc import Mapping

from boatyard.images import references

_SKIPPED = re.compile(r"^[ \t]*(#.*)?\n", re.MULTILINE)
_CONTINUED = re.compile(r"[\\`][ \t]*\n")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?([-+])([^}]*))?\})")


def bases(text: str, arguments: Mapping[str, str]) -> set[str]:
    """The full names in FROM, COPY --from and RUN --mount. One too many does no harm."""
    variables: dict[str, str] = {}
    mentioned: list[str] = []
    stages: set[str] = set()
    for line in _CONTINUED.sub("", _SKIPPED.sub("", text.replace("\r\n", "\n"))).splitlines():
        instruction, *words = line.split() or [""]
        if instruction.upper() == "ARG":
            for name, has_default, default in (word.partition("=") for word in words):
                if name in arguments or has_default:
                    variables[name] = arguments.get(name, _expanded(default, variables))
        elif instruction.upper() == "FROM":
            image, *alias = [word for word in words if not word.startswith("--")] or [""]
            mentioned.append(_expanded(image, variables))
            stages.update(stage.lower() for stage in alias[1:] if stage != image)
        else:
            flags = " ".join(word for word in words if word.startswith("--"))
            mentioned += [_expanded(image, variables) for image in re.findall(r"\bfrom=([^\s,]+)", flags)]
    names = (references.parse(each) for each in mentioned if each not in stages and each != "scratch")
    return {name for name in names if name}


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        given = variables.get(match[1] or match[2], "")
        return match[4] if match[3] == ("+" if given else "-") else given

    return _VARIABLE.sub(value, word).replace('"', "").replace("'", "")
