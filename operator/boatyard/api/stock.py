"""The parts of Kubernetes' own kinds that Boatyard reads."""

import base64
from datetime import UTC, datetime

from pydantic import AwareDatetime, Field

from boatyard.api.base import Model, Stored
from boatyard.errors import NeedsPerson


class Secret(Stored):
    data: dict[str, str] = Field(default={}, repr=False)

    @property
    def files(self) -> dict[str, str]:
        return {name: self._text(name) for name in self.data}

    def _text(self, name: str) -> str:
        try:
            return base64.b64decode(self.data[name]).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise NeedsPerson(
                "SecretUnreadable",
                f'The key "{name}" of the Secret {self.key} is not UTF-8 text. Convert or remove it.',
            ) from None


class QuotaSpec(Model):
    hard: dict[str, str] = {}


class QuotaStatus(Model):
    hard: dict[str, str] = {}
    used: dict[str, str] = {}


class ResourceQuota(Stored):
    spec: QuotaSpec = QuotaSpec()
    status: QuotaStatus = QuotaStatus()


class Involved(Model):
    kind: str = ""
    name: str = ""
    uid: str = ""


class EventSeries(Model):
    last_observed_time: AwareDatetime | None = None


class Event(Stored):
    involved_object: Involved = Involved()
    reason: str = ""
    message: str = ""
    last_timestamp: AwareDatetime | None = None
    event_time: AwareDatetime | None = None
    series: EventSeries = EventSeries()

    @property
    def last_seen(self) -> datetime:
        stated = self.series.last_observed_time or self.last_timestamp or self.event_time
        return stated or self.metadata.creation_timestamp or datetime.fromtimestamp(0, UTC)
