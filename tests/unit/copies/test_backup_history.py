"""Whose backups are whose, which are whole, what they hold, and what the audit makes of them."""

import os
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.commands import Completed
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups.manifest import for_retention, saved_mounts
from ansible_collections.berth.containers.plugins.module_utils._lxc.data import Data, DataMount
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.backup_problems import BackupAudit
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.checks import still_whole
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.copying import KilledError, refuse_killed
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.directory import Directory
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.last_backup import Check, LastBackup
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.newest import Backup
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.ownership import Owner
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.store import DirectoryStore
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.tarballs import BackupManifest, Tarball
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.times import spell_time
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.entries import listed_containers
from support.tarballs import backup as tarball

NOW = datetime(2026, 3, 4, 12, tzinfo=timezone.utc)
HERE, MAC = "h:/lxc/a", "lxc.net.0.hwaddr = 00:16:3e:00:00:01\n"
MANIFEST = BackupManifest("a", "/lxc", "h", spell_time(NOW), "/lxc/a")


def backup(origin=HERE, config=MAC, **fields):
    host, _colon, directory = origin.partition(":")
    lxc_path, name = os.path.split(directory)
    manifest = replace(MANIFEST, **{"host": host, "lxc_path": lxc_path, "name": name, "id": "x", **fields})
    return Backup(Tarball(origin, manifest, config, "", 0), manifest)


def owner(twin="", **record):
    return Owner(HERE, Record(**{"id": "x", **record}), LxcConfig.parse(MAC), lambda directory: directory == twin)


OWNERSHIP = {
    "its own": (owner(), backup(), True),
    "an earlier container's": (owner(), backup(id="y"), False),
    "from before a rename": (owner(), backup("h:/lxc/old"), True),
    "a twin's on this host": (owner(twin="/other/a"), backup("h:/other/a"), False),
    "from before a move": (owner(origins=("g:/lxc/a",)), backup("g:/lxc/a"), True),
    "from a host where the original may live on": (owner(), backup("g:/lxc/a"), False),
    "from a host that has made backups since": (
        owner(origins=("g:/lxc/a",)),
        backup("g:/lxc/a", sequence=2**40),
        False,
    ),
    "from before it had an id": (owner(origin_without_id=HERE), backup(id=""), True),
    "without an id, of an earlier container": (owner(), backup(id=""), False),
    "without an id, and with another MAC": (owner(origin_without_id=HERE), backup(id="", config=""), False),
    "without an id, from another host": (owner(origin_without_id=HERE), backup("g:/lxc/a", id=""), False),
}


@pytest.mark.parametrize(("container", "found", "is_own"), OWNERSHIP.values(), ids=OWNERSHIP)
def test_whose_backup(container, found, is_own):
    assert (found in container.own([found, backup(sequence=2**39)])) == is_own


LAST, OLD = "/b/a-20260101T000000Z.tar.gz", "h:/lxc/old"
IDENTITIES = {
    "the first backup": (owner(id=""), "", ("new", (HERE,), "")),
    "the first with an id": (owner(id=""), LAST, ("new", (HERE,), HERE)),
    "renamed before it had an id": (owner(id=""), "/b/a-b-20260101T000000Z.tar.gz", ("new", (HERE,), "")),
    "a later backup": (owner(origins=(HERE,)), LAST, ("x", (HERE,), "")),
    "renamed": (owner(origins=(OLD,)), LAST, ("x", (OLD, HERE), "")),
    "renamed back": (owner(origins=(HERE, OLD)), LAST, ("x", (OLD, HERE), "")),
    "copied by hand": (owner("/lxc/old", origins=(OLD,), origin_without_id=OLD), LAST, ("new", (HERE,), "")),
}


@pytest.mark.parametrize(("container", "last", "expected"), IDENTITIES.values(), ids=IDENTITIES)
def test_the_identity_of_the_next_backup(container, last, expected):
    record = container.identified(last, "new").record
    assert (record.id, record.origins, record.origin_without_id) == expected


@pytest.mark.parametrize(
    ("stamp", "days", "damage", "trusted"),
    [("1", 29, "", True), ("2", 0, "", False), ("1", 30, "", False), ("1", -99, "", False), ("1", 0, "cut", False)],
)
def test_when_a_backup_is_read_again(stamp, days, damage, trusted):
    assert still_whole(Check("/b", stamp, spell_time(NOW - timedelta(days=days)), damage), "1", NOW) == trusted


DB = DataMount("/db", "/srv/db", "/srv/db", writable=True, backup=True)


def test_each_mount_has_its_member_or_its_reason():
    inner = DataMount("/wal", "/srv/db/wal", "/srv/db/wal", writable=False, left_out="it is read-only")
    data = Data(Directory("/r"), (DB, inner, inner._replace(real="/x")), ())
    found = [(each.member, each.left_out) for each in saved_mounts(data, [DB], "off")]
    assert found == [("mounts/0", ""), ("mounts/0/wal", ""), ("", "it is read-only")]
    assert saved_mounts(data, [], "off")[0].left_out == "off"


HELD = {"target": "/db", "source": "/srv/db", "member": "mounts/0"}


@pytest.mark.parametrize(
    ("fields", "holds"),
    [
        ({"mounts": ("/srv",)}, True),
        ({"mounts": ("/srv/www",)}, False),
        ({"id": "x", "data": (HELD,)}, True),
        ({"id": "x", "data": ({**HELD, "source": "/old/db"},)}, True),
        ({"id": "x", "data": ({**HELD, "target": "/old"},)}, True),
        ({"id": "x", "data": ({**HELD, "member": ""},)}, False),
        ({"id": "x", "data": (HELD,), "empty_mounts": ("/db",)}, False),
    ],
)
def test_whether_a_backup_has_the_files_of_a_mount(fields, holds):
    assert bool(for_retention("/b", replace(MANIFEST, **fields), [DB]).mounts) == holds


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


def flip(path):
    content = path.read_bytes()
    path.write_bytes(content[:-6] + bytes([content[-6] ^ 1]) + content[-5:])
    os.utime(path, (0, 0))


# The ages of the backups in hours, the last one first; what then happens to the last one; max_age in hours.
AUDITS = {
    "never backed up, and not asked": ([], None, None, ""),
    "never backed up": ([], None, 1, "backup_too_old"),
    "young": ([1], None, 1, ""),
    "old": ([2], None, 1, "backup_too_old"),
    "deleted": ([1], os.remove, 5, "backup_too_old"),
    "deleted, but another is young": ([1, 2], os.remove, 5, ""),
    "touched": ([1], lambda path: os.utime(path, (0, 0)), 5, ""),
    "cut": ([1, 9], cut, 5, "backup_damaged backup_too_old"),
    "cut, and not asked": ([1], cut, None, "backup_damaged"),
    "overwritten in place": ([1, 2], flip, 5, "backup_damaged"),
    "from the future": ([-999, 9], None, 5, "backup_too_old"),
    "from the future, but another is young": ([-999, 2], None, 5, ""),
}


@pytest.mark.parametrize(("ages", "mishap", "max_age", "codes"), AUDITS.values(), ids=AUDITS)
def test_what_the_audit_finds(tmp_path, ages, mishap, max_age, codes):
    last = LastBackup()
    for created in (NOW - timedelta(hours=age) for age in reversed(ages)):
        path = tmp_path / f"a-{created:%Y%m%dT%H%M%SZ}.tar.gz"
        path.write_bytes(tarball(id="x", created=spell_time(created)))
        check = Check(str(path), DirectoryStore(str(tmp_path)).stamp(str(path)), spell_time(created))
        last = LastBackup(check.time, check.path, checks=(*last.checks, check._asdict()))
    if mishap:
        mishap(path)
    assert audit(last, max_age and max_age * 3600) == codes.split()


def audit(last, max_age):
    problems = BackupAudit(NOW, max_age).problems(Location("a", "/lxc"), LxcConfig.parse(""), Record(id="x"), last)
    return [problem.code for problem in problems]


def test_the_audit_reports_a_failed_backup():
    assert audit(LastBackup(error="full"), None) == ["backup_failed"]


def test_the_containers_that_the_list_declares():
    entries = [{"name": "a"}, {"name": "b", "profile": ["far"]}, {"name": "c", "state": "absent"}]
    found = listed_containers(entries, {"template": "x"}, {"far": {"lxc_path": "/far", "ephemeral": "yes"}})
    assert found == [
        {"name": "a", "lxc_path": None, "optional": False},
        {"name": "b", "lxc_path": "/far", "optional": True},
    ]


def test_the_audit_expects_nothing_of_a_container_whose_backups_are_disabled():
    assert audit(LastBackup(error="full", disabled=True), 3600) == []


@pytest.mark.parametrize(
    ("rc", "stderr", "killed"),
    [
        (0, "", False),
        (1, "Fatal: ciphertext verification failed", False),
        (-9, "", True),
        (143, "", True),
        (1, "\x1b[2Ksignal terminated received, cleaning up\nFatal: context canceled\n", True),
        (2, "tar: Child died with signal 9\ntar: Error is not recoverable: exiting now\n", True),
        (2, "tar: Child returned status 1\n", False),
        (2, "tar: Child died with signal 11\n", False),  # damaged data can crash a program
    ],
)
def test_a_reader_that_was_killed_has_found_no_damage(rc, stderr, killed):
    with pytest.raises(KilledError, match="could not read: tar was killed") if killed else nullcontext():
        refuse_killed(Completed(rc, "", stderr), "tar", "read")
