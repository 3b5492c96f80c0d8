"""What each benchmark is held to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AtMost:
    figure: str
    limit: float
    of: str | None = None
    """The figure that `limit` is a multiple of."""

    def verdict(self, figures):
        if self.figure not in figures or (self.of and self.of not in figures):
            return None
        value = figures[self.figure] / (figures[self.of] if self.of else 1)
        name = f"{self.figure} / {self.of}" if self.of else self.figure
        return (
            f"{'met   ' if value <= self.limit else 'MISSED'} {name} = {value:.3g}, at most {self.limit:.3g}"
        )


TARGETS = {
    "start": [
        AtMost("cold.api", 1 / 2, "baseline.api"),
        AtMost("cold.dns", 1 / 2, "baseline.dns"),
        AtMost("cold.idle_cpu", 1 / 2, "baseline.idle_cpu"),
        AtMost("cold.worker", 1 / 2, "baseline.worker"),
        AtMost("cold.memory_kept", 0.2),
        AtMost("spare.api", 1 / 30, "baseline.api"),
        AtMost("spare.dns", 1 / 10, "baseline.dns"),
        AtMost("wake.api", 1 / 30, "reboot.api"),
        AtMost("wake.stop", 5),
    ],
    "fleet": [
        AtMost("thousand.seconds", 120),
        AtMost("thousand.seconds", 12, "hundred.seconds"),
        AtMost("rest.controller_mb", 300),
        AtMost("rest.controller_cpu", 0.02),
        AtMost("restart.seconds", 10),
        AtMost("restart.writes", 0),
        AtMost("one_more.seconds", 1),
    ],
    "commands": [
        AtMost("start.up", 2, "start.bare"),
        AtMost("one.status.seconds", 5, "one.kubectl_get.seconds"),
        AtMost("one.stop_after.seconds", 5, "one.kubectl_get.seconds"),
        AtMost("one.help.seconds", 0.2),
        AtMost("one.completion.seconds", 0.2),
        AtMost("rest.cpu", 0.03),
        AtMost("rest.mb", 500),
    ],
    "deadlines": [AtMost("acted.worst", 1)],
    "leaks": [AtMost("after_grace.worst", 5)],
    "quota": [AtMost("median_ms", 250)],
    "images": [AtMost(f"{size}.transfer", 1.5, f"{size}.ssh") for size in ("10mb", "1gb")],
    "mounts": [],
    "chaos": [],
    "dashboard": [],
}
