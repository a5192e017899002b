"""When a backup is due, which old ones go, and what the container that proves one may have."""

from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups import plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.scratch import scratch_config
from ansible_collections.berth.containers.plugins.module_utils._lxc.selection import data_mounts
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.last_backup import LastBackup
from ansible_collections.berth.containers.plugins.modules.lxc_backup import ARGUMENT_SPEC
from hypothesis import given
from hypothesis import strategies as st

NOW = datetime(2026, 3, 4, 12, tzinfo=timezone.utc)  # a Wednesday


def backup(text):
    """Of 2026 unless the text has a year, and at noon unless it has a time."""
    day, _blank, hour = text.partition(" ")
    return plan.Backup(text, datetime.fromisoformat(f"{'2026-' * (len(day) == 5)}{day}T{hour or '12:00'}+00:00"))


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
}


@pytest.mark.parametrize(("keep", "old"), RETENTION.values(), ids=RETENTION)
def test_retention(keep, old):
    texts = old.split(", ")
    pruned = plan.to_prune([backup(text.lstrip("-")) for text in texts], backup("03-04"), keep)
    assert [each.path for each in pruned] == [text[1:] for text in reversed(texts) if text[0] == "-"]


@given(
    st.sets(st.integers(1, 24 * 200), max_size=60),
    st.dictionaries(st.sampled_from([*plan.PERIODS]), st.integers(1, 6), min_size=1),
)
def test_the_new_backup_stays_and_a_second_pruning_finds_nothing(hours, keep):
    old, new = [plan.Backup(str(n), NOW - timedelta(hours=n)) for n in hours], plan.Backup("new", NOW)
    pruned = plan.to_prune(old, new, keep)
    left = [each for each in old if each not in pruned]
    assert new not in pruned
    assert len(left) < sum(keep.values())
    assert plan.to_prune(left, new, keep) == []


@pytest.mark.parametrize(
    ("old", "interval", "young"),
    [
        ([], 3600, None),
        (["03-04 12:00"], 0, None),
        (["03-04 11:00"], 3600, None),
        (["03-04 11:01", "03-04 11:30", "03-03"], 3600, "03-04 11:30"),
        (["03-04 12:01"], 3600, None),
    ],
)
def test_min_interval(old, interval, young):
    assert plan.young_enough([*map(backup, old)], NOW, interval) == (young and backup(young))


def request(**options):
    return plan.read_request({**{name: each.get("default") for name, each in ARGUMENT_SPEC.items()}, **options})


def test_zero_keeps_nothing_by_itself():
    assert request(dest="/b", keep_last=0, keep_daily=7).keep == {"keep_daily": 7}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"dest": "backups"}, "dest"),
        ({"keep_daily": -1}, "keep_daily"),
        ({"min_interval": "nightly"}, "min_interval"),
        ({"work_dir": "tmp"}, "work_dir"),
        ({"verify_command": "true"}, "set verify to boot"),
    ],
)
def test_a_bad_request(options, said):
    with pytest.raises(BerthError, match=said):
        request(**{"dest": "/b", **options})


def test_devices_and_the_hosts_libraries_are_no_data():
    binds = ("/lib lib none ro,bind", "/dev/fuse f none bind", "/srv/a/ a none bind", "/srv/b b none ro,bind")
    assert data_mounts(LxcConfig.parse("").add("lxc.mount.entry", binds)) == ["/srv/a", "/srv/b"]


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


@pytest.mark.parametrize(
    ("last", "max_age", "codes"),
    [
        (LastBackup(), None, []),
        (LastBackup(), 3600, ["backup_too_old"]),
        (LastBackup("2026-03-04T11:00:00.000000Z"), 3600, []),
        (LastBackup("2026-03-04T10:59:59.000000Z"), 3600, ["backup_too_old"]),
        (LastBackup("2026-03-04T11:00:00.000000Z", error="full"), None, ["backup_failed"]),
    ],
)
def test_what_the_audit_finds(last, max_age, codes):
    assert [problem.code for problem in last.problems("web", NOW, max_age)] == codes
