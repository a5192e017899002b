"""Which snapshot is taken, restored or removed, and what a restore leaves as it is."""

from datetime import datetime

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.guard import Need, Scope
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import held
from ansible_collections.berth.containers.plugins.module_utils._lxc.snapshots import plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.snapshots import Snapshot, SnapshotManifest
from support.lxc_plans import config, half_made, running, stopped

NEW = "auto-20260304T120000Z"
CUT = stopped(config=held(config(), "restoring", "old"))
MOVED = stopped(config=held(config(), "moved", "other"))


def planned(options, names, actual=None, users=None):
    params = {"state": "present", "name": None, "keep_last": None, "stop_timeout": 60, "timeout": 60, **options}
    manifests = {name: SnapshotManifest("", "/lxc/a", "copy", "running", name[:4] == "auto") for name in names.split()}
    snapshots = [Snapshot(name, f"/s/{name}", manifest) for name, manifest in manifests.items()]
    now = datetime(2026, 3, 4, 12)
    request, actual = plan.read_request(params), actual or running()
    if request.state == "restored":
        return plan.plan_restore(request.name, actual, snapshots, Scope(()), now)
    needs = {
        name: [Need(None, f"the container {user} uses it") for user in found] for name, found in (users or {}).items()
    }
    return plan.plan_snapshots(
        request, actual, snapshots, {name: Scope((), needs.get(name, ())) for name in manifests}, now
    )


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
    stop, restore = planned({"state": "restored", "name": "v1"}, "v1 old", actual)
    assert (restore.snapshot.name, stop.old_state.name, stop.is_saved, stop.resume) == (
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
        ({}, CUT, "is held"),
        ({"state": "restored", "name": "v1"}, MOVED, "it has moved"),
        ({"state": "absent", "name": "v1,old"}, running(), "one name or one glob"),
        ({}, half_made(), "incomplete"),
        ({}, running("lxc.ephemeral = 1"), "ephemeral"),
        ({}, running("lxc.rootfs.path = zfs:tank/a"), "only directories, overlays, btrfs, LVM and loop"),
    ],
)
def test_refusal(options, actual, said):
    with pytest.raises(BerthError, match=said):
        planned(options, "v1 old", actual, {"v1": ["b"]})
