"""What the dashboard sends to a page, and what its Postpone buttons write."""

from datetime import UTC, datetime, timedelta

import pytest

from boatyard.api import annotations
from boatyard.api.durations import format_time
from boatyard.api.schedule import Schedule
from boatyard.cli import patches
from boatyard.errors import BoatyardError
from boatyard.policy import power
from boatyard.web import postponing
from boatyard.web.tables import Tables

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def at(hours):
    return NOON + timedelta(hours=hours)


def seen_at_noon(values):
    metadata = patches.annotate(values)["metadata"] | {"name": "dev"}
    memory = power.decide(Schedule(), annotations.read(metadata["annotations"]), power.Facts(), NOON).memory
    return {"metadata": metadata, "status": {"schedule": memory.body()}}


def postpone(cluster, now):
    """Returns when it goes to sleep afterwards. Its status stays as it was."""
    written = cluster["metadata"]["annotations"]
    written |= patches.annotate(postponing.sleep(cluster, now))["metadata"]["annotations"]
    memory = Schedule.model_validate(cluster["status"]["schedule"])
    return power.decide(memory, annotations.read(written), power.Facts(), now).next_transition.at


def test_one_off_deadlines_move_together_and_each_click_counts():
    cluster = seen_at_noon({"pause-at": format_time(at(1)), "stop-at": format_time(at(1.5))})
    assert [postpone(cluster, NOON), postpone(cluster, NOON)] == [at(2), at(3)]
    assert patches.annotation(cluster, "stop-at") == format_time(at(3.5))
    assert patches.annotation(cluster, "wake") is None


@pytest.mark.parametrize(
    ("values", "hour"),
    [
        ({"stop-after": "2h"}, 3.5),
        ({"awake": "08:00-14:00 UTC"}, 5.5),
        ({"awake": "08:00-14:00 UTC", "stop-at": format_time(at(3))}, 4),
    ],
)
def test_a_standing_rule_is_put_off_and_left_as_it_is(values, hour):
    cluster = seen_at_noon(values)
    assert postpone(cluster, at(1.5)) == at(hour)
    assert all(patches.annotation(cluster, rule) == values.get(rule) for rule in patches.STANDING_RULES)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "no stop or pause"),
        ({"awake": "20:00-22:00 UTC"}, "no stop or pause"),
        ({"awake": "08:00-22:00 UTC"}, "last four hours"),
        ({"pause-after": "1h", "stop-after": "3h"}, "only while it runs"),
    ],
)
def test_a_postponement_that_would_gain_nothing_or_wake_the_cluster_is_refused(values, cause):
    with pytest.raises(BoatyardError, match=cause):
        postponing.sleep(seen_at_noon(values), at(2))


def test_postponing_a_windows_end_is_offered_from_when_it_works():
    cluster = seen_at_noon({"awake": "08:00-22:00 UTC"})
    cluster["status"]["nextTransition"] = {"power": "Stopped", "at": format_time(at(10))}
    assert postponing.possible_from(cluster) == format_time(at(6))
    assert postpone(cluster, at(6.5)) == at(10.5)


def test_a_deletion_is_postponed_by_a_day():
    assert postponing.deletion(seen_at_noon({"delete-after": "3h"}), at(2)) == {"delete-after": "90000s"}
    with pytest.raises(BoatyardError, match="no deletion"):
        postponing.deletion(seen_at_noon({"delete-after": "3h", "protect": "true"}), at(2))


async def test_a_page_is_sent_everything_and_then_only_the_latest_of_what_changed():
    tables = Tables()
    rows = {name: {"phase": "Running"} for name in ("same", "changed", "gone")}
    tables.replace("clusters", rows)
    deltas = tables.deltas()
    assert await anext(deltas) == {"clusters": rows}
    tables.put("clusters", "changed", {"phase": "Stopping"})
    tables.replace("clusters", {"same": {"phase": "Running"}, "changed": {"phase": "Stopped"}})
    assert await anext(deltas) == {"clusters": {"changed": {"phase": "Stopped"}, "gone": None}}
    await deltas.aclose()
