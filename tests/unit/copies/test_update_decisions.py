"""The decisions of the playbook update: who is updated, where a rollback leads, what is pruned, and the summary."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import RESTORING, held
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.updates import journal, plan
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.entries import listed_waits
from ansible_collections.berth.containers.plugins.plugin_utils._summaries.update import summarise
from support.lxc_plans import config, frozen, location, running, stopped
from support.updates import step

THEN, HOUR = datetime(2026, 3, 1, 2, tzinfo=timezone.utc), 3600
FIRST = plan.plan_attempt(None, ["old.service"], [], THEN, HOUR)
HALF_RESTORED = stopped(config=held(config(), RESTORING, "x"))


@pytest.mark.parametrize(
    ("actual", "earlier", "reason"),
    [
        (running(), None, ""),
        (running(record=Record(protected=True)), None, ""),
        (running(), FIRST, ""),
        (stopped(), None, "is stopped, and an update neither"),
        (frozen(), None, "is frozen, and an update neither"),
        (stopped(), FIRST, f"restore the snapshot {FIRST.snapshot}"),
        (running("lxc.ephemeral = 1"), None, "ephemeral"),
        (running(record=Record(bootstrap_due=True)), None, "setup has not finished"),
        (HALF_RESTORED, FIRST, "is held"),
        (HALF_RESTORED, replace(FIRST, rolling_back=True), ""),
    ],
)
def test_who_is_updated(actual, earlier, reason):
    found = plan.obstacle(actual, earlier)
    assert reason in found if reason else found == ""


def test_the_order_is_that_of_the_patterns_and_then_of_the_list():
    listed = [location("web"), location("db")]
    order = sorted(["a", "db", "test", "web"], key=lambda name: plan.turn_of(location(name), ["test", "*"], listed))
    assert order == ["test", "web", "db", "a"]


@pytest.mark.parametrize(
    ("later", "snapshots", "goes_back"),
    [
        (timedelta(0), [FIRST.snapshot], True),
        (timedelta(minutes=59), [FIRST.snapshot], True),
        (timedelta(minutes=59), [], False),
        (timedelta(hours=1), [FIRST.snapshot], False),
        (timedelta(days=30), [FIRST.snapshot], False),
        (timedelta(days=-30), [FIRST.snapshot], False),
    ],
)
def test_only_a_recent_attempt_is_rolled_back_to(later, snapshots, goes_back):
    again = plan.plan_attempt(FIRST, ["broken.service"], snapshots, THEN + later, HOUR)
    assert again.snapshot != FIRST.snapshot
    assert again.rollback_to == (FIRST.snapshot if goes_back else again.snapshot)
    assert (again.failed_units, again.started) == (("old.service",), FIRST.started)


def taken(*years):
    return [f"before-update-{year}0301T020000Z" for year in years]


@pytest.mark.parametrize(
    ("first", "keep", "pruned"),
    [(2026, 1, (2024, 2025, 2099)), (2026, 3, (2024,)), (2025, 1, (2024, 2099)), (2026, 0, (2024, 2025, 2026, 2099))],
)
def test_only_earlier_updates_are_pruned(first, keep, pruned):
    snapshots = ["before-update-mine", "auto-20200301T020000Z", *taken(2024, 2025, 2026, 2099)]
    assert plan.surplus(snapshots, replace(FIRST, first_snapshot=taken(first)[0]), keep) == taken(*pruned)


def test_the_journal_has_a_format(tmp_path):
    place, file = Location(tmp_path.name, str(tmp_path.parent)), tmp_path / journal.FILE
    journal.write_journal(place, FIRST)
    assert journal.read_journal(place) == FIRST
    for text, message in ((file.read_text().replace('"format": 1', '"format": 2'), "newer"), ("{", "is damaged")):
        file.write_text(text)
        with pytest.raises(BerthError, match=message):
            journal.read_journal(place)


def test_wait_for_comes_from_every_layer():
    entries = [
        {"name": "a", "profile": "web", "wait_for": {"command": "up", "timeout": None}},
        {"name": "b", "profile": "web", "wait_for": None},
        {"name": "c", "state": "absent"},
    ]
    found = listed_waits(entries, {"wait_for": {"timeout": 5}}, {"web": {"wait_for": {"port": 80}}})
    assert [each["wait_for"] for each in found] == [{"port": 80, "command": "up"}, {}]


DUE = step(("a", "due", {}), ("b", "due", {}))
SUMMARIES = {
    "nothing": ([{"skipped": True}], {}, "ok", "no container to update"),
    "current": ([DUE, step(("a", "current", {}), ("b", "current", {}))], {}, "ok", "2 current"),
    "rolled back": (
        [DUE, step(("a", "rolled_back", {}), failed=True, msg="x")],
        {"stopped": True},
        "failed",
        "untouched",
    ),
    "a warning is only counted": ([step(warnings=["x"])], {}, "ok", "warnings   1, see above"),
    "another host failed": ([DUE], {"stopped": True}, "stopped", "another host"),
    "the tasks ended early": ([DUE, step(("a", "interrupted", {}))], {}, "failed", "did not run to their end"),
    "not reached": ([DUE, step(("a", "updated", {}))], {}, "failed", "did not reach"),
    "outside the limit": ([DUE], {"limited": True}, "failed", "add '*.h' to the limit"),
    "partly in the limit": ([DUE, step(("a", "updated", {}))], {"limited": True}, "updated", "1 updated, 1 untouched"),
    "a mount": (
        [step(("a", "would_update", {"mounts_not_in_snapshot": ["/m"]}))],
        {},
        "would_update",
        "a: /m: a rollback",
    ),
}


@pytest.mark.parametrize(("results", "run", "status", "text"), SUMMARIES.values(), ids=SUMMARIES)
def test_the_summary(results, run, status, text):
    done = summarise(results, "h", **{"stopped": False, "limited": False, "check_mode": False, **run})
    assert (done["published"]["status"], text in "\n".join(done["lines"])) == (status, True), done
