"""When a backup is due, which old ones go, and what the container that proves one may have."""

from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.readiness import possible_secrets
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups import plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups.run import reason_to_skip
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.scratch import scratch_config
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import (
    FILLING,
    MOVED,
    MOVING,
    REMOVING,
    RESTORING,
    held,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.unpackaged import named_files
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import CREATING, Record
from ansible_collections.berth.containers.plugins.modules.lxc_backup import ARGUMENT_SPEC
from hypothesis import given
from hypothesis import strategies as st
from support.lxc_plans import config, stopped

NOW = datetime(2026, 3, 4, 12, tzinfo=timezone.utc)  # a Wednesday


def backup(text):
    """Of 2026 unless the text has a year, and at noon unless it has a time. After slashes: its marks and mounts."""
    day, _blank, hour = text.partition("/")[0].partition(" ")
    created, marks = f"{'2026-' * (len(day) == 5)}{day}T{hour or '12:00'}+00:00", text.split("/")[1:]
    mounts, sequence = frozenset({"db", "www"}.intersection(marks)), int("".join(filter(str.isdigit, marks)) or 0)
    return plan.Backup(text, datetime.fromisoformat(created), 0, mounts, sequence, "behind" in marks)


def whole(path):
    return "damaged" not in path


# The options, and the old backups, newest first. A minus marks those that go. The new one is of 03-04 12:00.
RETENTION = {
    "no option keeps all": ({}, "03-03, 2020-01-01"),
    "the new one counts": ({"keep_last": 2}, "03-04 11:00, -03-04 10:00, -03-03"),
    "the newest of a day stays": ({"keep_daily": 2}, "-03-04 11:00, 03-03 23:00, -03-03 01:00, -03-02"),
    "a day without one does not count": ({"keep_daily": 3}, "02-01, 01-01, -2025-12-01"),
    "a day that keep_last covers is passed over": (
        {"keep_last": 2, "keep_daily": 1},
        "03-03 23:00, -03-03 01:00, 03-02, -03-01",
    ),
    "a week begins on Monday": ({"keep_weekly": 2}, "-03-02, 03-01, -02-23, -02-22"),
    "a week spans the new year": ({"keep_weekly": 3}, "01-02, -2025-12-30, 2025-12-28, -2025-12-21"),
    "a month is of its year": ({"keep_monthly": 3}, "-03-01, 2025-03-31, -2025-03-01, 2024-03-01, -2023-03-01"),
    "each option sees what those before it leave": (
        {"keep_last": 1, "keep_daily": 1, "keep_weekly": 1, "keep_monthly": 1},
        "-03-04 01:00, 03-03, -03-02, 03-01, -02-28, 02-22, -02-01, -01-31",
    ),
    "one from the future stays, and pushes none out": ({"keep_last": 2}, "2027-01-01, 03-03, -03-02"),
    "the newest of each mount stays": ({"keep_last": 1}, "-03-03, 03-02/db, 03-01/db/www, -02-28/www"),
    "a damaged one displaces none": ({"keep_last": 2}, "03-03/damaged, 03-02, -03-01"),
    "nor for its day": ({"keep_daily": 2}, "03-03 23:00/damaged, 03-03 01:00, -03-02"),
    "nor for its mount": ({"keep_last": 1}, "03-03/db/damaged, 03-02/db, -03-01/db"),
    "nor does one from the future, for its mount": ({"keep_last": 1}, "2099-01-01/db, 03-02/db"),
    "the last one of a mount is the last that was made": ({"keep_last": 1}, "-03-02/db/1, 2020-01-01/db/2"),
    "a recent one whose clock was behind stays": ({"keep_daily": 2}, "03-02/2, -03-01/1, 2020-01-01/3/behind"),
    "until enough have followed": ({"keep_daily": 2}, "03-03/4, -2020-01-01/3/behind"),
}


@pytest.mark.parametrize(("keep", "old"), RETENTION.values(), ids=RETENTION)
def test_retention(keep, old):
    texts = old.split(", ")
    pruned = plan.to_prune([backup(text.lstrip("-")) for text in texts], backup("03-04"), keep, whole)
    assert [each.path for each in pruned] == [text[1:] for text in reversed(texts) if text[0] == "-"]


@given(
    st.sets(st.integers(1, 24 * 200), max_size=60),
    st.dictionaries(st.sampled_from([*plan.PERIODS]), st.integers(1, 6), min_size=1),
)
def test_the_new_backup_stays_and_a_second_pruning_finds_nothing(hours, keep):
    old, new = [plan.Backup(str(n), NOW - timedelta(hours=n)) for n in hours], plan.Backup("new", NOW)
    pruned = plan.to_prune(old, new, keep, whole)
    left = [each for each in old if each not in pruned]
    assert new not in pruned
    assert len(left) < sum(keep.values())
    assert plan.to_prune(left, new, keep, whole) == []


@pytest.mark.parametrize(
    ("old", "interval", "young"),
    [
        ([], 3600, None),
        (["03-04 12:00"], 0, None),
        (["03-04 11:00"], 3600, None),
        (["03-04 11:01", "03-04 11:30", "03-03"], 3600, "03-04 11:30"),
        (["03-04 12:01"], 3600, None),
        (["03-04 11:30/damaged"], 3600, None),
    ],
)
def test_min_interval(old, interval, young):
    assert plan.young_enough([*map(backup, old)], backup("03-04"), interval, whole) == (young and backup(young))


def test_the_new_backup_of_a_mount_lets_the_old_one_go():
    assert plan.to_prune([backup("03-03/db")], backup("03-04/db"), {"keep_last": 1}, whole) == [backup("03-03/db")]


@pytest.mark.parametrize(("count", "read"), [(1, []), (2, ["03-03"]), (4, [])])
def test_only_a_backup_that_displaces_another_must_be_whole(count, read):
    asked, old = [], [*map(backup, ("03-03", "03-02", "03-01"))]
    plan.to_prune(old, backup("03-04"), {"keep_last": count}, lambda path: not asked.append(path))
    assert asked == read


def test_a_young_backup_must_have_the_mounts_of_the_new_one():
    old = [backup("03-04 11:30"), backup("03-04 11:10/db")]
    assert plan.young_enough(old, backup("03-04/db"), 3600, whole) == old[1]


@pytest.mark.parametrize(
    ("dates", "earlier", "found"),
    [
        ([], None, None),
        (["2025-04-01"], None, None),
        (["2025-01-01"], None, "03-04"),
        (["1970-01-01", "03-01"], None, None),
        (["2025-01-01", "2099-01-01"], None, "03-04"),
        (["03-03"], "03-01", "03-01"),
        (["03-03"], "02-20", None),
        (["03-03", "2099-01-01"], "2099-01-01", None),
    ],
)
def test_a_leap_of_the_clock_is_doubted_for_a_week(dates, earlier, found):
    leapt = plan.leap([backup(text).created for text in dates], earlier and backup(earlier).created, NOW)
    assert leapt == (found and backup(found).created)


@pytest.mark.parametrize(
    ("hold", "phase", "skipped_if"),
    [
        ("", "ready", ""),
        (MOVED, "ready", "glob listed"),
        (RESTORING, "ready", ""),
        (MOVING, "ready", ""),
        (REMOVING, "ready", ""),
        (FILLING, CREATING, "glob"),
        ("", CREATING, "glob"),
    ],
)
def test_which_container_is_skipped(hold, phase, skipped_if):
    actual = stopped(config=held(config(), hold) if hold else config(), record=Record(phase=phase))
    ways = ("glob", "listed", "named")
    found = [way for way in ways if reason_to_skip(actual, named=way == "named", listed=way == "listed")]
    assert found == skipped_if.split()


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("lxc.include = /etc/lxc/site.conf", ["/etc/lxc/site.conf"]),
        ("lxc.mount.fstab = /etc/lxc/a b", ["/etc/lxc/a b"]),
        ("lxc.hook.mount = /opt/hook /var/log/big", ["/opt/hook"]),
        ("lxc.hook.mount = /bin/sh -e '/opt/my hook' /x", ["/bin/sh", "/opt/my hook"]),
        ("lxc.net.0.script.up = /opt/up", ["/opt/up"]),
        ("lxc.hook.version = 1", []),
        ("lxc.log.file = /var/log/a", []),
    ],
)
def test_the_files_that_a_config_needs(line, paths):
    assert list(named_files(LxcConfig.parse(line))) == paths


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("pg_isready --timeout=1 -h /run/postgresql", []),
        ("PGPASSWORD='hunter22' psql", ["hunter22"]),
        ("true\nmysql -phunter22", ["-phunter22"]),
        ("curl http://me:hunter22@db/", ["hunter22"]),
    ],
)
def test_what_is_masked_in_the_output_of_a_command(script, words):
    assert possible_secrets(script) == words


def request(**options):
    return plan.read_request({**{name: each.get("default") for name, each in ARGUMENT_SPEC.items()}, **options})


def test_zero_keeps_nothing_by_itself():
    assert request(keep_last=0, keep_daily=7).keep == {"keep_daily": 7}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"keep_daily": -1}, "keep_daily"),
        ({"min_interval": "nightly"}, "min_interval"),
        ({"work_dir": "tmp"}, "work_dir"),
        ({"verify_command": "true"}, "set verify to boot"),
    ],
)
def test_a_bad_request(options, said):
    with pytest.raises(BerthError, match=said):
        request(**options)


SCRATCH = {
    "lxc.net.0.type = veth": "",
    "lxc.hook.pre-start = /hook": "",
    "lxc.start.auto = 1": "",
    "lxc.namespace.share.net = other": "",
    "lxc.cgroup2.devices.allow = /dev/sdb rwm": "",
    "lxc.mount.entry = /dev/sdb dev/sdb none bind,create=file 0 0": "",
    "lxc.mount.entry = /dev/sdb1 mnt ext4 defaults 0 0": "",
    "lxc.mount.entry = /srv/other other none bind 0 0": "",
    "lxc.mount.entry = tmpfs ../../x tmpfs defaults 0 0": "",
    "lxc.mount.entry = /srv/data/ data none bind 0 0": "lxc.mount.entry = /w/mounts/0 data none bind 0 0",
    "lxc.mount.entry = proc dev/.lxc/proc proc create=dir 0 0": "the same",
    "lxc.mount.entry = /lib lib none ro,bind 0 0": "the same",
    "lxc.mount.entry = /lib lib none bind 0 0": "",
    "lxc.apparmor.allow_nesting = 1": "the same",
    "lxc.idmap = u 0 100000 65536": "the same",
    "lxc.cgroup2.memory.max = 1G": "the same",
}


@pytest.mark.parametrize(("line", "kept"), SCRATCH.items())
def test_the_scratch_container_reaches_nothing(line, kept):
    config = scratch_config(LxcConfig.parse(line), "/w/rootfs", {"/srv/data": "/w/mounts/0"}, "/share")
    expected = {kept.replace("the same", line), "lxc.net.0.type = empty", "lxc.rootfs.path = dir:/w/rootfs"}
    assert set(config.text.splitlines()) == expected - {""}
