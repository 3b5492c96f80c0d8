"""What a check found, and how that is shown."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    message: str
    cure: str = ""
    evidence: str = ""
    """The line of a log that shows it."""

    @classmethod
    def of_error(cls, check: str, level: Level, error: object) -> "Finding":
        """Boatyard's errors say what happened in their first sentence, and then what to do."""
        cause, stop, cure = str(error).partition(". ")
        return cls(check, level, cause + stop.strip(), cure)

    def __str__(self) -> str:
        return f"{self.message} {self.cure}".rstrip()


def records(findings: Iterable[Finding]) -> list[dict[str, str]]:
    return [asdict(finding) | {"level": finding.level.value} for finding in findings]


def lines(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        heading = f"{finding.level:8} {finding.check + ':':15} "
        for line in "\n".join(filter(None, (finding.message, finding.evidence, finding.cure))).splitlines():
            yield heading + line
            heading = " " * len(heading)
