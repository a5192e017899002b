"""A container's data where features meet: nested mounts, deferred changes, snapshots and backups."""

import pytest
from support.copies import DEST, back_up, refused, snapshot
from support.lxc_host import QUICK

matrix = pytest.mark.matrix
TASK = {"name": "a", **QUICK, "stop_timeout": 0}
DB = {"source": "/srv/test/db", "create": True}
RESTORE = {"state": "restored", "stop_timeout": 0}


def test_a_mount_with_only_directories_displaces_no_backup_with_its_files(host):
    mounts = {"/db": DB, "/db/wal": {"source": "/srv/test/wal", "create": True}}
    host.apply(**TASK, mounts=mounts, container_command="echo rows > /db/table")
    older = back_up(host)["path"]
    host.sh("rm /srv/test/db/table")
    assert back_up(host, keep_last=1)["pruned"] == []
    host.apply(**TASK, state="absent")
    warnings = host.attempt(name="a", restore_from=DEST, state="stopped")["warnings"]
    assert f"has no files of the mount /db; the older {older} has" in warnings[0]


def test_a_deleted_source_replaces_no_snapshot_and_comes_back_from_a_snapshot(host):
    host.apply(**TASK, mounts={"/db": {**DB, "snapshot": True}}, container_command="echo rows > /db/table")
    snapshot(host, name="v1")
    pid = host.pid("a")
    host.sh("rm -r /srv/test/db")
    for options in ({"replace": True}, RESTORE):
        refused(host, "lxc_snapshot", "/srv/test/db does not exist; create", containers="a", name="v1", **options)
    assert host.pid("a") == pid
    host.sh("mkdir /srv/test/db")
    snapshot(host, name="v1", **RESTORE)
    assert host.inside("a", "cat /db/table") == "rows"


@pytest.mark.parametrize("change", [None, pytest.param({**DB, "source": "/srv/test/new"}, marks=matrix)])
def test_a_mount_that_the_container_uses_until_its_restart_is_named_and_keeps_its_backup(host, change):
    host.apply(**TASK, mounts={"/db": DB}, container_command="echo rows > /db/table")
    back_up(host)
    assert host.apply(**TASK, mounts={"/db": change}, on_change="defer")["restart_required"]
    made = back_up(host, keep_last=1)
    assert (made["pruned"], made["mounts_left_out"]) == ([], ["/srv/test/db"])
    assert snapshot(host, name="v1")["mounts_left_out"][-1] == "/srv/test/db"
    offered = host.module("_lxc_move", {"step": "offer", "container": "a", "to": "other"}, check=True)
    assert offered["left_behind"] == ["the files of the mount /srv/test/db", "the snapshot v1"]


@matrix
def test_a_removal_names_a_source_that_is_also_mounted_read_only(host):
    host.apply(**TASK, state="stopped", mounts={"/db": DB, "/view": {**DB, "read_only": True}})
    (warning,) = host.attempt(name="a", state="absent")["warnings"]
    assert warning.endswith("are kept, in /srv/test/db")


def test_copies_from_before_a_new_mount_took_effect_have_the_files_of_the_mount(host):
    host.apply(**TASK, container_command="mkdir /db; echo old > /db/table")
    task = {**TASK, "mounts": {"/db": {**DB, "snapshot": True}}, "on_change": "defer"}
    host.apply(**task)
    back_up(host, verify="boot", verify_command="grep old /db/table", verify_timeout=20)
    snapshot(host, name="v1")
    host.apply(**task, state="restarted", container_command="echo new > /db/table")
    old_state = snapshot(host, name="v1", **RESTORE)["old_state"]
    assert (host.inside("a", "cat /db/table"), host.read("/srv/test/db/table")) == ("old", "old\n")
    assert not host.apply(**task)["restart_required"]
    snapshot(host, name=old_state, **RESTORE)
    assert host.inside("a", "cat /db/table") == "new"


@matrix
def test_a_restore_names_a_source_whose_symlink_leads_nowhere(host):
    host.sh("mkdir -p /srv/test/disk; echo rows > /srv/test/disk/table; ln -s disk /srv/test/db")
    host.give("/srv/test/disk")
    host.apply(**TASK, state="stopped", mounts={"/db": DB})
    back_up(host)
    host.apply(**TASK, state="absent")
    host.sh("rm -r /srv/test/disk")
    host.refused("/srv/test/db is a symlink to /srv/test/disk, which does not exist", name="a", restore_from=DEST)
    host.sh("mkdir /srv/test/disk")
    host.apply(name="a", restore_from=DEST)
    assert host.inside("a", "cat /db/table") == "rows"
