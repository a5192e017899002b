"""The decisions that keep a container from starting on the wrong data."""

import re
from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.data import Data, DataMount
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.carrying import carry
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import LACKING, held, hold_of
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Copying, How, Refill, Saved
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe import host_files
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.contents import has_files
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan import data_rules
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan_facts import Contents, OriginalMount
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.seeds import Seed, seeds_of, with_seeds
from ansible_collections.berth.containers.plugins.module_utils._lxc.steps import Plan, PlantSeed
from support.lxc_plans import absent, config, facts_of, location, place, running, stopped, wanted_of

LINE = "lxc.mount.entry = /srv/db db none bind,create=dir 0 0"
DB = OriginalMount("/db", "/srv/db")
LIVE, NEIGHBOURS = DB._replace(user="a", user_is_original=True), DB._replace(user="z")
RELATIVES = NEIGHBOURS._replace(user_is_related=True)
PARTIAL = Saved("/b/a.tar.zst", "/lxc/a", config(LINE), Record(created=True))
WHOLE = PARTIAL._replace(mounts=("/srv/db",))
SNAPSHOT = PARTIAL._replace(rootfs="dir:/lxc/a/berth-snapshots/v1/rootfs")
SAME, OTHER = {"/db": {"source": "/srv/db"}}, {"/db": {"source": "/srv/copy"}}
EMPTY, FILLED = Contents(), Contents(frozenset({"/srv/db"}))


def planned(task, actual, contents=None, **parts):
    (wanted,) = wanted_of({"name": actual.location.name, **task})
    return plan_container(wanted, actual, replace(facts_of(wanted, actual, **parts), contents=contents))


def copied(name, mounts, saved, mount, contents):
    task = {"mounts": mounts, **({"clone_from": "a/v1"} if saved.rootfs else {"restore_from": "/b"})}
    (wanted,) = wanted_of({"name": name, **task})
    facts = facts_of(wanted, absent(name), saved=saved, original=None, mounts=(mount,), contents=contents)
    return plan_container(wanted, absent(name), facts)


def said(plan_it):
    """What is filled from where, what blocks the start, and the warnings; or the refusal."""
    try:
        plan = plan_it()
    except BerthError as error:
        return f"refused: {error}"
    refills = [refill for step in plan.steps for refill in getattr(step, "refills", ())]
    fills = (f"fills {refill.source} from {refill.number}:{refill.path}" for refill in refills)
    seeds = (f"seeds {step.seed.source}" for step in plan.steps if isinstance(step, PlantSeed))
    return "; ".join(filter(None, (*fills, *seeds, plan.blocked and f"blocked: {plan.blocked}", *plan.warnings)))


COPIES = {
    "a wiped host": ("a", {}, WHOLE, DB, EMPTY, "fills /srv/db from 0:"),
    "to a new source": ("a", OTHER, WHOLE, DB, FILLED, "fills /srv/copy from 0:"),
    "a source with files": ("a", {}, WHOLE, DB, FILLED, "the mount source /srv/db holds files already.*"),
    "a half restored source": (
        "a",
        {},
        WHOLE,
        DB,
        FILLED._replace(half_restored={"/srv/db"}),
        "refused: .*interrupted.*",
    ),
    "no copy, and no files": ("a", SAME, PARTIAL, DB, EMPTY, r"blocked: .*/db \(source /srv/db\).*"),
    "no copy, but files": ("a", {}, PARTIAL, DB, FILLED, "the backup does not contain the mount /db.*"),
    "no copy of an optional mount": ("a", {}, PARTIAL, DB._replace(required=False), EMPTY, ""),
    "no copy, and dropped": ("a", {"/db": None}, PARTIAL, DB, EMPTY, ""),
    "within another mount": ("a", {}, PARTIAL._replace(mounts=("/x", "/srv")), DB, EMPTY, "fills /srv/db from 1:db"),
    "within another mount, yet left out": (
        "a",
        {},
        PARTIAL._replace(mounts=("/srv",), members={"/srv/db": ""}),
        DB,
        EMPTY,
        "blocked: .*",
    ),
    "a member that leads outside": (
        "a",
        {},
        WHOLE._replace(members={"/srv/db": "mounts/0/../.."}),
        DB,
        EMPTY,
        "blocked: .*",
    ),
    "a source that a neighbour always shared": ("a", {}, WHOLE, NEIGHBOURS, EMPTY, "fills /srv/db from 0:"),
    "the original under a new name": ("a", {}, WHOLE, LIVE, FILLED, "refused: .*run on the data of a.*"),
    "a copy under another name has it": ("a", {}, WHOLE, RELATIVES, FILLED, "refused: .*run on the data of z.*"),
    "a copy is to share it": ("a", SAME, WHOLE, RELATIVES, EMPTY, "fills /srv/db from 0:"),
    "a drill": ("b", {}, WHOLE, LIVE, FILLED, "refused: .*run on the data of a.*"),
    "a drill on a neighbour's data": ("b", {}, WHOLE, NEIGHBOURS, FILLED, "refused: .*run on the data of z.*"),
    "a drill that shares": ("b", SAME, WHOLE, LIVE, EMPTY, ""),
    "a drill with a copy": ("b", OTHER, WHOLE, LIVE, FILLED, "fills /srv/copy from 0:"),
    "a drill with no copy to give": ("b", OTHER, PARTIAL, LIVE, FILLED, "blocked: .*/srv/copy.*"),
    "a drill that drops": ("b", {"/db": None}, WHOLE, LIVE, FILLED, ""),
    "a drill on a network share": ("b", {}, PARTIAL, LIVE._replace(is_data=False), FILLED, "the container shares.*"),
    "a drill, read-only": ("b", {}, PARTIAL, LIVE._replace(is_data=False, writable=False), FILLED, ""),
    "another name, and the original is gone": ("b", {}, WHOLE, DB, EMPTY, "fills /srv/db from 0:"),
    "a snapshot's clone": ("b", {}, SNAPSHOT, LIVE, FILLED, "refused: .*run on the data of a.*"),
    "a snapshot that holds it": (
        "b",
        OTHER,
        SNAPSHOT._replace(mounts=("/srv/db",)),
        LIVE,
        FILLED,
        "fills /srv/copy from 0:",
    ),
    "a snapshot that lacks it": ("b", OTHER, SNAPSHOT, LIVE, FILLED, "fills /srv/copy from None:/srv/db; .*today's.*"),
    "an original with nothing in it": ("b", OTHER, SNAPSHOT, LIVE, EMPTY, ""),
    "an original that has lost it": ("b", {}, SNAPSHOT, DB, EMPTY, "blocked: .*"),
}


@pytest.mark.parametrize("row", COPIES.values(), ids=COPIES)
def test_what_becomes_of_the_mount_of_a_copy(row):
    assert re.fullmatch(row[-1], said(lambda: copied(*row[:-1])))


def test_a_copy_never_has_the_originals_source_in_its_config():
    create = copied("b", OTHER, WHOLE, LIVE, FILLED).steps[0]
    assert ("/srv/db" in create.base.text, create.refills) == (False, (Refill("/srv/copy", 0, ""),))


@pytest.mark.parametrize(
    ("task", "parts", "expected"),
    [
        ({}, {}, "the container shares the writable mount of /srv/db with a.*"),
        ({"mounts": SAME}, {}, ""),
        ({"mounts": OTHER}, {}, "the mount /db gets the empty source /srv/copy.*"),
        ({"mounts": SAME, "snapshot": True}, {"disks_below": ("x",)}, "refused: .*a snapshot would not show.*"),
        ({"mounts": SAME}, {"remote_below": ("/nfs",)}, "the clone lacks /nfs.*"),
    ],
)
def test_what_a_clone_says_about_data(task, parts, expected):
    (wanted,) = wanted_of({"name": "b", "clone_from": "a", **task})
    facts = facts_of(wanted, absent("b"), original=stopped(LINE), mounts=(DB,), contents=FILLED, **parts)
    assert re.fullmatch(expected, said(lambda: plan_container(wanted, absent("b"), facts)))


@pytest.mark.parametrize(
    ("task", "contents", "actions", "stays_held"),
    [
        ({}, EMPTY, [], True),
        ({"state": "stopped", "container_command": "true"}, EMPTY, [], True),
        ({"state": "stopped", "container_config": {"lxc.hook.pre-start": "/x"}}, EMPTY, ["configured"], True),
        ({"mounts": OTHER}, FILLED, [], True),
        ({}, FILLED, ["configured", "started"], False),
        ({"mounts": {"/db": None}}, EMPTY, ["configured", "started"], False),
    ],
)
def test_a_container_that_lacks_data_is_held_until_it_has_it(task, contents, actions, stays_held):
    plan = planned(task, stopped(config=held(config(LINE), LACKING, "/db")), contents)
    assert (plan.actions, bool(hold_of(plan.settings.config))) == (actions, stays_held)
    assert bool(plan.blocked) == (not actions)


CREATE = {"/db": {"source": "/srv/db", "create": True}}
FILES, SEED = Contents(hidden={"/db": True}), Seed("/db", "/srv/db")
PENDING = running(config=with_seeds(config(LINE), [SEED], location()), started_with=config(), files={SEED.script})
NEW_MOUNTS = {
    "over files": (CREATE, stopped(), FILES, "seeds /srv/db"),
    "over files, without create": (SAME, stopped(), FILES, "refused: .*would hide the files.*"),
    "over directories, without create": (SAME, stopped(), Contents(hidden={"/db": False}), ""),
    "over nothing": (CREATE, stopped(), EMPTY, ""),
    "over nothing yet": (CREATE, running(), EMPTY, "seeds /srv/db"),
    "a source with files": (CREATE, running(), FILES._replace(filled={"/srv/db"}), ""),
    "after a rollback": (CREATE, running(), FILES._replace(outdated={"/srv/db"}), "refused: .*rolled back.*"),
    "planted already": (CREATE, PENDING, FILES, ""),
    "deferred by an older release": (CREATE, running(LINE, started_with=config()), FILES, "seeds /srv/db"),
    "a mount that exists": (CREATE, running(LINE), FILES, ""),
    "another, empty source": (OTHER, stopped(LINE), FILLED, "the mount /db gets the empty source.*stay in /srv/db"),
}


@pytest.mark.parametrize(("mounts", "actual", "contents", "expected"), NEW_MOUNTS.values(), ids=NEW_MOUNTS)
def test_what_a_new_mount_gets(mounts, actual, contents, expected):
    assert re.fullmatch(expected, said(lambda: planned({"mounts": mounts}, actual, contents)))


@pytest.mark.parametrize(
    ("task", "seeds"),
    [
        ({"container_config": {"lxc.hook.mount": "/x"}}, [SEED]),
        ({"mounts": OTHER}, [Seed("/db", "/srv/copy")]),
        ({"mounts": {"/db": None}}, []),
    ],
)
def test_a_seed_follows_its_mount(task, seeds):
    assert seeds_of(planned(task, PENDING, FILES).settings.config) == seeds


@pytest.mark.parametrize(
    ("then", "today", "seeds"),
    [(stopped(), PENDING, [SEED]), (PENDING, stopped(LINE), [SEED]), (PENDING, stopped(), [])],
    ids=["due today", "due at the snapshot", "its mount is gone"],
)
def test_the_seeds_after_the_restore_of_a_snapshot(then, today, seeds):
    assert seeds_of(carry(Copying(How.REVERT, "/lxc/a", then.config, Record(), today)).config) == seeds


@pytest.mark.parametrize(
    ("task", "actual", "paths"),
    [
        ({}, stopped(LINE), {"/lxc/a/rootfs": True, "/srv/db": False}),
        ({}, stopped(LINE.replace("bind", "rbind")), {"/lxc/a/rootfs": True, "/srv/db": True}),
        ({}, stopped(LINE.replace("bind", "bind,optional")), {"/lxc/a/rootfs": True}),
        ({"state": "stopped"}, running(LINE), {}),
        ({"state": "absent"}, stopped(LINE), {"/lxc/a/rootfs": False}),
        (
            {"state": "stopped", "mounts": {"/n": {"source": "/srv/new", "create": True}}},
            stopped(),
            {"/srv/new": False},
        ),
    ],
)
def test_the_disks_that_a_plan_needs(task, actual, paths):
    assert dict(data_rules.needed_disks(planned(task, actual), wanted_of(task)[0])) == paths


def test_a_rename_needs_the_disks_in_the_old_directory():
    plan, (wanted,) = Plan(starts_from=stopped()), wanted_of({"name": "b", "renamed_from": "a"})
    assert dict(data_rules.needed_disks(plan, wanted)) == {"/lxc/a": True}


@pytest.mark.parametrize(
    ("found", "refused"),
    [
        ({}, False),
        ({"copyable": False, "is_missing": True}, False),
        ({"copyable": False}, True),
        ({"target": "/x"}, True),
    ],
)
@pytest.mark.parametrize("key", ["backup", "snapshot"])
def test_a_key_needs_a_mount_that_can_be_copied(key, found, refused):
    (wanted,) = wanted_of({"mounts": {"/db": {"source": "/srv/db", key: True}}})
    data = Data(None, (DataMount("/db", "/srv/db", "/srv/db", True)._replace(**found),), ())
    if refused:
        with pytest.raises(BerthError, match=f"omit {key}: true"):
            data_rules.check_copyable(wanted, data)
    else:
        assert data_rules.check_copyable(wanted, data) is None


@pytest.mark.parametrize(
    ("name", "source", "flags", "refused"),
    [
        ("b", place("/srv/db"), (True, False), True),
        ("b", place("/srv/db"), (False, True), True),
        ("b", place("/srv"), (True, False), True),
        ("b", place("/link", "/srv/db/part"), (True, False), True),
        ("b", place("/srv/db2"), (True, True), False),
        ("b", place("/srv/db"), (False, False), False),
        ("a", place("/srv/db"), (True, True), False),
    ],
)
def test_a_mount_in_snapshots_is_not_shared(name, source, flags, refused):
    own = data_rules.Mounted(location(), "/db", place("/srv/db"), flags[0])
    other = data_rules.Mounted(location(name), "/x", source, flags[1])
    assert bool(data_rules.shared_snapshot_mount([own], [other])) == refused


@pytest.mark.parametrize(
    ("line", "path", "named"),
    [
        ("lxc.include = /etc/site.conf", "/etc/site.conf", True),
        ("lxc.include = /etc/site.d/", "/etc/site.d/x.conf", True),
        ("lxc.include = /etc/cron.d", "/etc/cron.d/job", False),
        ("lxc.hook.start-host = /bin/sh '/opt/my hook' x", "/opt/my hook", True),
        ("lxc.hook.start-host = /opt/etc/shadow", "/etc/shadow", False),
        ("lxc.environment = X=/etc/shadow", "/etc/shadow", False),
    ],
)
def test_only_a_file_that_the_config_names_is_restored_to_the_host(line, path, named):
    assert host_files.is_named(path, config(line)) == named


@pytest.mark.parametrize(("path", "counts"), [("a/b/file", True), ("lost+found/1", False), (".berth-restoring", False)])
def test_what_counts_as_a_sources_files(tmp_path, path, counts):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    assert not has_files(str(tmp_path))
    (tmp_path / path).touch()
    assert has_files(str(tmp_path)) == counts


@pytest.mark.parametrize(
    ("old_states", "expected"), [(None, "refused: .*has snapshots.*"), (("before-restore-1",), "")]
)
def test_only_the_state_before_a_restore_goes_with_a_container(old_states, expected):
    actual = stopped(files={"config", "berth-snapshots"})
    assert re.fullmatch(expected, said(lambda: planned({"state": "absent"}, actual, old_states=old_states)))
