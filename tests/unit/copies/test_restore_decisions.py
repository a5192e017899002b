"""What the playbook restore takes, and what it does to each container."""

from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups.policy import Listed
from ansible_collections.berth.containers.plugins.module_utils._lxc.data import Data, DataMount
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import LACKING, RESTORING, held
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Actual
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.restores import choice, plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.restores.disarming import confined_link
from ansible_collections.berth.containers.plugins.module_utils._lxc.restores.files import pieces_of
from ansible_collections.berth.containers.plugins.module_utils._lxc.restores.moments import end_of, spell_moment
from ansible_collections.berth.containers.plugins.module_utils._lxc.restores.mounts import plan_mounts
from ansible_collections.berth.containers.plugins.module_utils._lxc.restores.request import read_request
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.directory import Directory
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.newest import Backup, Unreadable
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.tarballs import (
    BackupManifest,
    SavedMount,
    Tarball,
)
from ansible_collections.berth.containers.plugins.modules._lxc_restore import ARGUMENT_SPEC
from ansible_collections.berth.containers.plugins.plugin_utils._summaries.restore import summarise
from support.restores import LISTING, worked_on

HERE, NOW = "one:/lxc/db", datetime(2026, 3, 31, tzinfo=timezone.utc)


def outcome(decide):
    try:
        return decide()
    except BerthError as error:
        return f"refused: {error}"


def agrees(found, expected):
    """An expected text that begins with ! is a part of a refusal."""
    if isinstance(expected, str) and expected.startswith("!"):
        return str(found).startswith("refused") and expected[1:] in found
    return found == expected


def request(**given):
    return read_request({**{name: option.get("default") for name, option in ARGUMENT_SPEC.items()}, **given})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, "list"),
        ({"at": "2026-03-01"}, "list"),
        ({"containers": ["db"], "list": True}, "list"),
        ({"containers": ["db"], "replace": True}, "restore"),
        ({"containers": ["db"], "paths": "/a,/b", "to": "/out", "replace": True}, "files"),
        ({"containers": ["*"], "drill": True}, "drill"),
        ({"drill": True}, "!drill needs containers"),
        ({"replace": True}, "!replace needs containers"),
        ({"containers": ["db"], "paths": "/a"}, "!paths needs to"),
        ({"containers": ["db"], "to": "/out"}, "!to needs paths"),
        ({"containers": ["db"], "paths": "/a", "to": "/"}, "!the host's own root"),
        ({"containers": ["db"], "paths": "/a/../b", "to": "/out"}, "!absolute path without '..'"),
        ({"containers": ["db"], "drill": True, "replace": True}, "!replace does not go with drill"),
        ({"containers": ["db"], "list": True, "drill": True}, "!drill does not go with list"),
        ({"containers": ["../db"]}, "!is a path"),
        ({"at": "2026-13-01"}, "!is not a time"),
    ],
)
def test_the_operation(given, expected):
    assert agrees(outcome(lambda: request(**given).operation), expected)


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("2026-03-01", "2026-03-01T21:59:59Z"),
        ("2026-03-01 02:00", "2026-03-01T00:00:59Z"),
        ("2026-03-01T02:00:07", "2026-03-01T00:00:07Z"),
        ("2026-03-01T02:00:07Z", "2026-03-01T02:00:07Z"),
        ("2026-03-01T02:00:07.5-05:30", "2026-03-01T07:30:07Z"),
        ("20260301T020007Z", "2026-03-01T02:00:07Z"),
        ("20260301", None),
        ("yesterday", None),
    ],
)
def test_a_time_reaches_to_the_end_of_what_it_names(text, end):
    found = end_of(text, timezone(timedelta(hours=2)))
    assert (found and spell_moment(found)) == end


def backup(day, container="A", host="one", name="db"):
    created = f"2026-03-{day:02}T02:00:00.500000Z"
    manifest = BackupManifest(name, "/lxc", host, created, f"/lxc/{name}", id=container, sequence=day * bool(container))
    tarball = Tarball(f"/b/{name}-{day}.tar.zst", manifest, "", '{"format": 1}', 1)
    return Backup(tarball, manifest, (f"{day:08}abcdef",))


BROKEN = Unreadable("/b/db-9.tar.zst", datetime(2026, 3, 9, tzinfo=timezone.utc), "db-9 is truncated")
CHOICES = {
    "none": ([backup(1, name="web")], {}, None),
    "the newest": ([backup(1), backup(2)], {}, "db-2"),
    "the time that the listing shows": ([backup(1), backup(2)], {"at": "2026-03-01T02:00:00Z"}, "db-1"),
    "a name": ([backup(1), backup(2)], {"at": "db-1"}, "db-1"),
    "an id": ([backup(1), backup(2)], {"at": "00000001"}, "db-1"),
    "another container's backup": ([backup(1), backup(3), backup(2, "W", name="web")], {"at": "web-2"}, "db-1"),
    "an unknown name": ([backup(1)], {"at": "db-7"}, "!neither a backup's name or id"),
    "before the first": ([backup(2)], {"at": "2026-03-01Z"}, "!the oldest is from 2026-03-02T02:00:00Z"),
    "a damaged newest": ([backup(1), BROKEN], {}, "!db-9 is truncated. Choose a backup with at"),
    "before a damaged one": ([backup(1), BROKEN], {"at": "2026-03-05"}, "db-1"),
    "another host has the name too": ([backup(1), backup(2, "B", "two")], {}, "db-1"),
    "and only that is old enough": ([backup(5), backup(2, "B", "two")], {"at": "2026-03-03"}, "!no backup is from"),
    "only another host has it": ([backup(2, "B", "two")], {}, "db-2"),
    "two other hosts have it": ([backup(2, "B", "two"), backup(3, "C", "three")], {}, "!several places"),
    "the host is named": ([backup(3), backup(2, "B", "two")], {"from_host": "two"}, "db-2"),
    "before a rename": ([backup(1, name="old")], {"record": Record(id="A")}, "old-1"),
    "an empty container was backed up": ([backup(1), backup(2, "B")], {}, "!container before is db-1.tar.zst"),
    "over a backup without an id": ([backup(1, ""), backup(2, "B")], {}, "!container before is db-1.tar.zst"),
    "for files that is only a warning": ([backup(1), backup(2, "B")], {"strict": False}, "db-2, warned"),
    "created again long ago": ([backup(1), backup(2, "B"), backup(20, "B")], {}, "db-20, warned"),
    "the first container is back": ([backup(1), backup(2, "B")], {"record": Record(id="A")}, "db-1"),
    "and was backed up": ([backup(1), backup(2, "B"), backup(3)], {}, "db-3"),
}


@pytest.mark.parametrize(("found", "given", "expected"), CHOICES.values(), ids=CHOICES)
def test_the_backup_that_is_taken(found, given, expected):
    def decide():
        seeker = choice.Seeker("db", HERE, given.get("record"), given.get("from_host", ""))
        point = choice.find_point(given.get("at", ""), found)
        chosen = choice.choose(found, seeker, point, NOW, strict=given.get("strict", True))
        return chosen and chosen.backup.path[3:-8] + ", warned" * bool(chosen.warnings or chosen.doubt)

    assert agrees(outcome(decide), expected), outcome(decide)


CONFIG = LxcConfig.parse("lxc.uts.name = db\n")
SAME, ANEW = Record(id="A", created=True), Record(id="B", created=True)
FATES = {
    "gone": (None, Record(), {}, "create"),
    "left by a killed restore": (CONFIG, Record(phase="creating"), {}, "create"),
    "restored, and not yet started": (held(CONFIG, LACKING, "/d"), Record(id="A", phase="configuring"), {}, "create"),
    "named": (CONFIG, SAME, {"containers": ["db"]}, "!exists; set replace=true"),
    "a glob": (CONFIG, SAME, {}, "keep"),
    "a glob and a time": (CONFIG, SAME, {"at": "2026-03-01"}, "!exists; set replace=true"),
    "half replaced": (held(CONFIG, RESTORING, "s"), SAME, {}, "!is held"),
    "replace": (CONFIG, SAME, {"replace": True}, "replace"),
    "provisioned on a wiped host": (CONFIG, ANEW, {"rebuilt": True}, "replace"),
    "the same, by name": (CONFIG, ANEW, {"rebuilt": True, "containers": ["db"]}, "!created anew"),
    "created anew on a host in use": (CONFIG, ANEW, {}, "!created anew"),
    "created by hand": (CONFIG, Record(), {"rebuilt": True}, "!created anew"),
    "another host's backup": (CONFIG, ANEW, {"rebuilt": True, "host": "two"}, "!created anew"),
    "the same, with replace": (CONFIG, ANEW, {"replace": True, "host": "two"}, "!set from_host=two"),
    "the same, with its host": (CONFIG, ANEW, {"rebuilt": True, "host": "two", "from_host": "two"}, "replace"),
}


@pytest.mark.parametrize(("config", "record", "given", "expected"), FATES.values(), ids=FATES)
def test_what_becomes_of_a_container(config, record, given, expected):
    actual, manifest = Actual(Location("db", "/lxc"), config, record), backup(1, host=given.get("host", "one")).manifest
    asked = request(**{"containers": ["*"], **given})
    found = outcome(lambda: plan.fate(asked, actual, manifest, origin=HERE, is_rebuilt=given.get("rebuilt", False)))
    assert agrees(found, expected), found


@pytest.mark.parametrize(
    ("lxc_path_age", "container_age", "expected"),
    [(2, 1, True), (9000, 1, False), (40, 30, False), (None, 1, False), (2, None, False), (2, -1, False)],
    ids=["wiped", "never wiped", "in use since the wipe", "no birth time", "none of the container", "a wrong clock"],
)
def test_only_a_young_container_on_a_wiped_host_is_fresh(lxc_path_age, container_age, expected):
    def born(hours):
        return 0 if hours is None else int(NOW.timestamp()) - hours * 3600

    births = {"lxc_path_born": born(lxc_path_age), "container_born": born(container_age)}
    assert plan.is_fresh(backed_up=NOW - timedelta(hours=50), now=NOW, **births) is expected


@pytest.mark.parametrize(
    ("globs", "listed", "expected"),
    [
        (["*"], ["db", "new"], ["/listed/db", "/listed/new"]),
        (["*"], [], ["/saved/db", "/saved/old"]),
        (["d*", "db"], ["db", "new"], ["/listed/db"]),
        (["old", "other"], ["db"], ["/saved/old", "/lxc/other"]),
    ],
)
def test_the_selection(globs, listed, expected):
    declared = [Listed(Location(name, "/listed"), False, {}) for name in listed]
    chosen = plan.select(globs, declared, [Location("db", "/saved"), Location("old", "/saved")], "/lxc")
    assert [each.location.directory for each in chosen] == expected


def mount(target, source, **fields):
    return DataMount(target, source, source, **{"writable": True, **fields})


DATA, INNER = SavedMount("/data", "/s", "mounts/0"), SavedMount("/inner", "/s/i", "mounts/0/i")
MOUNTS = {
    "a new source": ([DATA], [mount("/data", "/new")], [], ({"mounts/0": "/new"}, 0)),
    "one within another": ([DATA, INNER], [mount("/data", "/s"), mount("/inner", "/s/i")], [], ({"mounts/0": "/s"}, 0)),
    "skipped": ([DATA], [mount("/data", "/s")], ["/data"], ({}, 0)),
    "not in the backup": ([], [mount("/data", "/s")], [], ({}, 1)),
    "read-only today": ([DATA], [mount("/data", "/s", writable=False)], [], ({}, 1)),
    "gone today": ([DATA], [], [], "!no such mount"),
    "gone and skipped": ([DATA], [], ["/data"], ({}, 0)),
    "no source": ([DATA], [mount("/data", "/s", is_missing=True, copyable=False)], [], "!create the directory"),
    "moved out of the other": ([DATA, INNER], [mount("/data", "/s"), mount("/inner", "/i")], [], "!by itself"),
    "skipped within another": ([DATA, INNER], [mount("/data", "/s"), mount("/inner", "/s/i")], ["/inner"], "!both"),
}


@pytest.mark.parametrize(("saved", "today", "skipped", "expected"), MOUNTS.values(), ids=MOUNTS)
def test_the_mounts_that_are_replaced(saved, today, skipped, expected):
    def decide():
        trees, warnings = plan_mounts(saved, Data(Directory("/lxc/db/rootfs"), tuple(today), ()), skipped)
        return {member: each.source for member, each in trees.items()}, len(warnings)

    assert agrees(outcome(decide), expected), outcome(decide)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/etc/hosts", "/etc"], (["rootfs/etc"], 0)),
        (["/var/db/x"], (["mounts/0/x"], 0)),
        (["/var/dbx"], (["rootfs/var/dbx"], 0)),
        (["/var"], (["rootfs/var", "mounts/0"], 1)),
        (["/var/big/x"], "!lacks the mount /var/big: too big"),
    ],
)
def test_where_a_backup_has_a_path(paths, expected):
    def decide():
        mounts = [SavedMount("/var/db", "/s", "mounts/0"), SavedMount("/var/big", "/b", left_out="too big")]
        pieces, warnings = pieces_of(paths, mounts)
        return [piece.member for piece in pieces], len(warnings)

    assert agrees(outcome(decide), expected)


@pytest.mark.parametrize(
    ("target", "confined"),
    [
        ("y", "y"),
        ("../c", "../c"),
        ("/etc/x", "../../etc/x"),
        ("//etc", "../../etc"),
        ("../../../..", "../.."),
        ("l/..", "."),
    ],
)
def test_a_link_stays_below_the_root(target, confined):
    assert confined_link("/a/b/link", target) == confined


def restoring(*containers, operation="restore", **fields):
    changed = any(each["changed"] for each in containers)
    return {"operation": operation, "containers": containers, "changed": changed, **fields}


DRILLED = worked_on("db", "drill", changed=False, seconds=9.5, unpack_seconds=4.0, tested_by="boot")
SUMMARIES = [
    ({"skipped": True}, False, "ok", "nothing was done on this host"),
    ({"failed": True, "msg": "wrong key"}, False, "failed", "failed: see the error above"),
    ({**LISTING, "backups": []}, False, "listed", "listed: 0 backups in /srv/backups"),
    (restoring(worked_on("db", "create", state="running", ips=["10.0.3.5"])), False, "restored", "running, 10.0.3.5"),
    (restoring(worked_on("db", "create")), True, "would_restore", "without --check"),
    (
        restoring(worked_on("db", "replace", old_state="before-restore-1")),
        False,
        "restored",
        "snapshot before-restore-1",
    ),
    (restoring(worked_on("db", "files", files=["/out/x"]), operation="files"), False, "restored", "/out/x"),
    (restoring(worked_on("db", "", skipped_because="the container exists")), False, "ok", "db: the container exists"),
    (restoring(worked_on("db", "", failed=True), failed=True, msg="no"), False, "failed", "db: see the error above"),
    (restoring(DRILLED, operation="drill"), False, "drilled", "passed in 9.5 s"),
    (restoring(DRILLED, operation="drill"), True, "would_drill", "would be tested"),
]


@pytest.mark.parametrize(("result", "check_mode", "status", "text"), SUMMARIES)
def test_the_summary(result, check_mode, status, text):
    summary = summarise(result, check_mode=check_mode)
    assert (summary["published"]["status"], text in "\n".join(summary["lines"])) == (status, True), summary["lines"]
