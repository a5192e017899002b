"""Which snapshot is taken, restored or removed, and what a restore leaves as it is."""

from datetime import datetime, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.guard import Need, Scope
from ansible_collections.berth.containers.plugins.module_utils._lxc.data import Data, DataMount
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import held
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.snapshots import plan, restore
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.directory import Directory
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.snapshots import Snapshot, SnapshotManifest
from ansible_collections.berth.containers.plugins.modules.lxc_snapshot import ARGUMENT_SPEC
from support.lxc_plans import config, half_made, running, stopped

NEW = "auto-20260304T120000Z"
CUT = stopped(config=held(config(), "restoring", "old"))
MOVED = stopped(config=held(config(), "moved", "other"))


NOW = datetime(2026, 3, 4, 12, tzinfo=timezone.utc)
DATA = Data(Directory("/lxc/a/rootfs"), (), ())
OLD, OLDER = "before-restore-20260102T000000Z", "before-restore-20260101T000000Z"


def saved(name, **fields):
    created = f"{2099 if 'future' in name else 2026}-02-01T12:00:00.0Z"
    return Snapshot(
        name, f"/s/{name}", SnapshotManifest(created, "/lxc/a", "copy", "running", name[:4] == "auto", **fields)
    )


def planned(options, names, actual=None, users=None, data=DATA, **fields):
    defaults = {name: option.get("default") for name, option in ARGUMENT_SPEC.items()}
    request, actual = plan.read_request({**defaults, **options}), actual or running()
    snapshots = [saved(name, **fields) for name in names.split()]
    needs = {name: [Need(None, f"the container {user} uses it")] for name, (user,) in (users or {}).items()}
    scopes = {each.name: Scope((), needs.get(each.name, ())) for each in snapshots}
    if request.state == "restored":
        return restore.plan_restore(
            request.name, actual, data, snapshots, scopes=scopes, overwritten=Scope(()), now=NOW
        )
    return plan.plan_snapshots(request, actual, lambda _config: data, snapshots, scopes, NOW)


def names_of(found, action):
    return [step.name for step in found.steps if step.action == action]


# The options, the snapshots (oldest first), the one that is taken, and those that go.
ROWS = {
    "a new name": ({"name": "v1"}, "", "v1", ""),
    "one that exists is never taken again": ({"name": "v1"}, "v1", "", ""),
    "no name": ({}, "auto1", NEW, ""),
    "twice in a second": ({}, NEW, f"{NEW}-2", ""),
    "the new one counts, and named ones stay": ({"keep_last": 2}, "auto1 v1 auto2 auto3", NEW, "auto1 auto2"),
    "a named one does not count": ({"name": "v1", "keep_last": 1}, "auto1 auto2", "v1", "auto1"),
    "the one that the task names stays": ({"name": "auto1", "keep_last": 0}, "auto1 auto2", "", "auto2"),
    "a glob": ({"state": "absent", "name": "v*"}, "v1 auto1 v2", "", "v1 v2"),
    "one that is gone": ({"state": "absent", "name": "v"}, "v1", "", ""),
    "a date in the future displaces nothing": ({"keep_last": 2}, "auto1 auto2 autofuture", NEW, "auto1"),
    "replace, with nothing to replace": ({"name": "v1", "replace": True}, "", "v1", ""),
    "only pruning": ({"state": "absent", "keep_last": 1}, "auto1 v1 auto2", "", "auto1"),
}


@pytest.mark.parametrize(("options", "names", "taken", "removed"), ROWS.values(), ids=ROWS)
def test_plan(options, names, taken, removed):
    found = planned(options, names)
    assert (names_of(found, "taken"), names_of(found, "removed")) == (taken.split(), removed.split())
    assert set(found.remaining) == {*names.split(), *taken.split()} - set(removed.split())


def test_pruning_spares_what_a_clone_lies_on():
    found = planned({"keep_last": 1}, "auto1 auto2", users={"auto1": ["b"]})
    assert names_of(found, "removed") == ["auto2"]
    assert found.warnings == ["the snapshot auto1 is kept: the container b uses it"]


@pytest.mark.parametrize(
    ("actual", "saved_as", "is_saved", "resume"),
    [
        (CUT, "old", True, "running"),
        (stopped(), "before-restore-20260304T120000Z", False, "stopped"),
        (running(state="frozen"), "before-restore-20260304T120000Z", False, "frozen"),
    ],
)
def test_a_restore_saves_the_old_state_once_and_goes_back_to_its_state(actual, saved_as, is_saved, resume):
    stop, step, _superseded, _warnings = planned({"state": "restored", "name": "v1"}, "v1 old", actual)
    assert (step.snapshot.name, stop.old_state.name, stop.is_saved, stop.resume) == (
        "v1",
        saved_as,
        is_saved,
        resume,
    )


@pytest.mark.parametrize(
    ("options", "actual", "said"),
    [
        ({"name": "../x"}, None, "name"),
        ({"state": "restored"}, None, "needs the name"),
        ({"state": "absent"}, None, "needs the name"),
        ({"keep_last": 0}, None, "keep_last"),
        ({"state": "restored", "name": "v1", "keep_last": 1}, None, "does not go with"),
        ({"state": "restored", "name": "v2"}, None, "no snapshot 'v2'; the container has: v1, old"),
        ({"state": "absent", "name": "*"}, None, "v1 cannot be removed: the container b uses"),
        ({"state": "absent", "name": "old"}, CUT, "state from before a restore"),
        ({"name": "v1", "replace": True}, None, "v1 cannot be removed: the container b uses"),
        ({"replace": True}, None, "replace goes only with"),
        ({}, CUT, "is held"),
        ({"state": "restored", "name": "v1"}, MOVED, "it has moved"),
        ({"state": "absent", "name": "v1,old"}, running(), "one name or one glob"),
        ({}, half_made(), "incomplete"),
        ({}, running("lxc.ephemeral = 1"), "ephemeral"),
        ({}, running("lxc.rootfs.path = rbd:/dev/rbd/a"), "only directories, overlays, btrfs, ZFS, LVM and loop"),
    ],
)
def test_refusal(options, actual, said):
    with pytest.raises(BerthError, match=said):
        planned(options, "v1 old", actual, {"v1": ["b"]})


@pytest.mark.parametrize(
    ("name", "replace", "said"), [("v1", None, "is 31 days old"), ("future", None, "in the future"), ("v1", False, "")]
)
def test_an_old_snapshot_is_not_taken_for_a_fresh_one(name, replace, said):
    found = planned({"name": name, "replace": replace}, name)
    assert (found.steps, [said in text for text in found.warnings]) == ([], [True] if said else [])


def test_a_snapshot_is_replaced_only_once_the_new_one_is_complete():
    take, discard, rename = planned({"name": "v1", "replace": True}, "v1").steps
    assert (take.action, discard.name, rename.old, rename.new) == ("taken", "v1", take.name, "v1")


@pytest.mark.parametrize(
    ("name", "users", "removed"), [("v1", {}, [OLDER, OLD]), (OLD, {}, [OLDER]), ("v1", {OLDER: ["b"]}, [OLD])]
)
def test_a_restore_supersedes_the_states_from_before_earlier_restores(name, users, removed):
    found = planned({"state": "restored", "name": name}, f"v1 before-restore-mine {OLDER} {OLD}", users=users)
    assert [step.name for step in found.superseded] == removed


DB = DataMount("/db", "/srv/db", "/srv/db", writable=True, snapshot=True)
HOLDS_DB = {"mounts": ("/srv/old",), "targets": ("/db",)}
# The snapshot's manifest, today's disks and mounts, what is overwritten, and the warning.
OVERWRITES = {
    "a mount, at today's source": (HOLDS_DB, (), [DB], ["/lxc/a/rootfs", "/srv/db"], ""),
    "a mount that it lacks": ({}, (), [DB], ["/lxc/a/rootfs"], "does not hold it"),
    "a mount that has left": (HOLDS_DB, (), [DB._replace(snapshot=False)], ["/lxc/a/rootfs"], "snapshot: true"),
    "a read-only mount": ({}, (), [DB._replace(snapshot=False, writable=False)], ["/lxc/a/rootfs"], ""),
    "a disk": ({"disks": ("rootfs/d",)}, ("d",), [], ["/lxc/a/rootfs", "d"], ""),
    "a new disk": ({}, ("d",), [], ["/lxc/a/rootfs"], "rootfs/d keeps today's files"),
    "a disk that is gone": ({"disks": ("rootfs/d",)}, (), [], ["/lxc/a/rootfs"], "restored as a directory"),
}


@pytest.mark.parametrize(("fields", "below", "mounts", "paths", "said"), OVERWRITES.values(), ids=OVERWRITES)
def test_what_a_restore_overwrites(fields, below, mounts, paths, said):
    data = Data(Directory("/lxc/a/rootfs", below=below), tuple(mounts), ())
    found = planned({"state": "restored", "name": "v1"}, "v1", data=data, **fields)
    trees = restore.overwrites(found.restore.snapshot, data)
    assert [path for _saved, tree in trees for path in (tree.path, *tree.below)] == paths
    assert [said in text for text in found.warnings] == ([True] if said else [])


@pytest.mark.parametrize(("fields", "first"), [({}, None), (HOLDS_DB, "old")])
def test_an_interrupted_restore_of_mounts_is_undone_first(fields, first):
    step = planned({"state": "restored", "name": "v1"}, "v1 old", CUT, **fields).restore
    assert (step.first and step.first.name) == first


@pytest.mark.parametrize("options", [{}, {"name": "v1", "replace": True}, {"name": "v1", "state": "restored"}])
def test_a_snapshot_mount_needs_its_source(options):
    data = DATA._replace(mounts=(DataMount("/db", "/srv/db", "/srv/db", writable=True, is_missing=True),))
    planned(options, "v1", data=data)
    with pytest.raises(BerthError, match="/srv/db does not exist"):
        planned(options, "v1", running(record=Record(mounts_in_snapshots=("/db",))), data=data)


def test_the_state_before_a_backups_restore_is_never_superseded():
    found = planned({"state": "restored", "name": OLD}, f"{OLDER} {OLD}", whole=True)
    assert (found.superseded, found.stop.old_state.whole) == ([], True)


def test_a_backup_does_not_overwrite_mounts_that_an_interrupted_restore_has_not_saved():
    data = DATA._replace(mounts=(DataMount("/data", "/s", "/s", writable=True),))
    snapshots = [saved("old"), saved("backup", targets=("/data",), whole=True)]
    data = restore.with_whole_mounts(data, "backup", snapshots, CUT.config)
    with pytest.raises(BerthError, match="first restore the snapshot old"):
        restore.plan_restore("backup", CUT, data, snapshots, scopes={}, overwritten=Scope(()), now=NOW)
