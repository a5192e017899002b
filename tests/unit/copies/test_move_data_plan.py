"""Which mounts and containers a move takes, and what a task may do where a move has left or is arriving."""

import stat
from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.mounts import Mount
from ansible_collections.berth.containers.plugins.module_utils._lxc.data import PathFacts, find_data, named_paths
from ansible_collections.berth.containers.plugins.module_utils._lxc.move import mounts
from ansible_collections.berth.containers.plugins.module_utils._lxc.move.model import MovedMount
from ansible_collections.berth.containers.plugins.module_utils._lxc.move.mounts import Destination
from ansible_collections.berth.containers.plugins.module_utils._lxc.move.selection import Candidate, choose
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan_facts import Elsewhere
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.plugin_utils._summaries.move import summarise, summarise_one
from support.lxc_plans import absent, config, facts_of, half_made, location, wanted_of

DISKS = {"/": "ext4", "/run": "tmpfs", "/nas": "nfs4", "/srv/db/wal": "xfs"}


def roles(*entries, skipped=(), **fields):
    found, record = config(*(f"lxc.mount.entry = {entry} 0 0" for entry in entries)), Record(**fields)
    paths = {path: PathFacts(path, stat.S_IFDIR) for path in named_paths(found, location())}
    table = [Mount("8:1", "/", point, kind, "disk", frozenset()) for point, kind in DISKS.items()]
    planned = mounts.plan_mounts(find_data(location(), found, record, paths, table), record, skipped)
    return " ".join(f"{mount.target}:{mount.role}" for mount in planned)


DB, PART = "/srv/db d none bind", "/srv/db/part p none bind"
ROLES = {
    "writable and local": ([DB], {}, "/d:copied"),
    "skipped by its path": ([DB], {"skipped": ["/d"]}, "/d:left"),
    "skipped by its source": ([DB], {"skipped": ["/srv/db"]}, "/d:left"),
    "backup: false": ([DB], {"mounts_not_in_backup": ("/d",)}, "/d:left"),
    "read-only": ([f"{DB},ro"], {}, "/d:left"),
    "read-only, with backup: true": ([f"{DB},ro"], {"mounts_in_backup": ("/d",)}, "/d:copied"),
    "on NFS": (["/nas/db d none bind"], {}, "/d:needed"),
    "on NFS, and skipped": (["/nas/db d none bind"], {"skipped": ["/d"]}, "/d:left"),
    "in /run": (["/run/sockets d none bind"], {}, "/d:left"),
    "within another": ([PART, DB], {}, "/d:copied /p:within"),
    "within a skipped mount": ([PART, DB], {"skipped": ["/d"]}, "/d:left /p:copied"),
    "with a disk beneath": (["/srv/db d none rbind"], {}, "/d:copied /d/wal:copied"),
    "on a disk beneath another": ([DB, "/srv/db/wal w none bind"], {}, "/d:copied /w:copied"),
}


@pytest.mark.parametrize(("entries", "options", "expected"), ROLES.values(), ids=ROLES)
def test_the_role_of_a_mount(entries, options, expected):
    assert roles(*entries, **options) == expected


def test_a_part_of_a_copied_mount_cannot_be_skipped():
    with pytest.raises(BerthError, match="names the mount /p, whose files are part of another mount"):
        roles(DB, PART, skipped=["/p"])


def mount(role, real="/srv/db", **fields):
    return MovedMount("/d", real, real, role, **{"has_files": True, "identity": "boot:1:2", **fields})


EMPTY, FULL = Destination("/srv/db"), Destination("/srv/db", has_files=True)
INNER = mount("within", "/srv/db/part")
# What the target has for each mount -> a part of the refusal, and of the warning.
TARGETS = {
    "empty": ({mount("copied"): EMPTY}, "", ""),
    "has files": ({mount("copied"): FULL}, "has files already", ""),
    "in use": ({mount("copied"): EMPTY._replace(users=("b",))}, "the container b also uses /srv/db", ""),
    "the same directory": ({mount("copied"): EMPTY._replace(identity="boot:1:2")}, "same directory", ""),
    "above the container": ({mount("copied"): Destination("/lxc")}, "would hold the container itself", ""),
    "a part in its place": ({mount("copied"): EMPTY, INNER: Destination("/srv/db/part")}, "", ""),
    "a part elsewhere": ({mount("copied"): EMPTY, INNER: Destination("/srv/part")}, "because of a symlink", ""),
    "needed, and there": ({mount("needed"): FULL._replace(users=("b",))}, "", ""),
    "needed, and empty": ({mount("needed"): EMPTY}, "has no files, and a move does not copy", ""),
    "needed, and empty on both": ({mount("needed", has_files=False): EMPTY}, "", ""),
    "left, and there": ({mount("left"): FULL._replace(users=("b",))}, "", ""),
    "left, and empty": ({mount("left"): EMPTY}, "", "has no files on the target"),
}


@pytest.mark.parametrize(("found", "refusal", "warning"), TARGETS.values(), ids=TARGETS)
def test_what_the_target_says_of_a_mount(found, refusal, warning):
    assert [refusal in text for text in mounts.mount_refusals(found, "/lxc/a")] == [True] * bool(refusal)
    assert [warning in text for text in mounts.mount_warnings(found)] == [True] * bool(warning)


PRESENT = {
    "base": Candidate(has_clones=True),
    "db": Candidate(mounts=["/d"]),
    "here": Candidate(moved_to="two"),
    "there": Candidate(moved_to="three"),
}
# The globs and the skipped mounts -> the names and the warnings, or a part of the error.
CHOICES = {
    "all, a base after its clones": (["*"], [], (["db", "here", "base"], [])),
    "in the order given, each once": (["base", "d*", "db"], [], (["base", "db"], [])),
    "a name that has left": (["gone", "db"], [], (["gone", "db"], [])),
    "one unknown name": (["x"], [], (["x"], [])),
    "an unknown name in a list": (["db", "x"], [], "the source has no container 'x'"),
    "a glob that matches nothing": (["x*"], [], ([], ["no container matches 'x*'"])),
    "a glob whose containers have left": (["g*"], ["/d"], ([], [])),
    "nothing": ([], [], "is empty"),
    "a mount of one of them": (["base", "db"], ["/d"], (["base", "db"], [])),
    "a mount of none": (["base"], ["/d"], "no container to move has the mount /d"),
}


@pytest.mark.parametrize(("globs", "skipped", "expected"), CHOICES.values(), ids=CHOICES)
def test_the_containers_to_move(globs, skipped, expected):
    if isinstance(expected, str):
        with pytest.raises(BerthError, match=expected):
            choose(globs, PRESENT, ["gone"], "two", skipped)
    else:
        assert choose(globs, PRESENT, ["gone"], "two", skipped) == expected


ARRIVING, LEFT = (half_made(), Elsewhere("one:/lxc/a", is_arriving=True)), (absent(), Elsewhere("two"))
TASKS = {
    "provision during a move": (ARRIVING, {}, "is at one:/lxc/a, and its move"),
    "removal during a move": (ARRIVING, {"state": "absent"}, ["ClearArrival", "Discard"]),
    "provision after a move": (LEFT, {}, "has moved to two"),
    "a clone after a move": (LEFT, {"clone_from": "b"}, "has moved to two"),
    "removal after a move": (LEFT, {"state": "absent"}, ["ForgetDeparture"]),
}


@pytest.mark.parametrize(("found", "options", "expected"), TASKS.values(), ids=TASKS)
def test_a_task_for_a_container_that_is_elsewhere(found, options, expected):
    (actual, elsewhere), (wanted,) = found, wanted_of(options)
    facts = replace(facts_of(wanted, actual), elsewhere=elsewhere)
    if isinstance(expected, str):
        with pytest.raises(BerthError, match=expected):
            plan_container(wanted, actual, facts)
    else:
        assert [type(step).__name__ for step in plan_container(wanted, actual, facts).steps] == expected


MOVED = {
    "offer": {"began": 0, "left_behind": ["the snapshot v1"]},
    "stop": {"began": 8},
    "start": {"ended": 10},
    "finish": {"changed": True, "removed": True},
}
REFUSED = {"offer": {"failed": True, "msg": "no"}}


def test_one_container_is_published_with_its_own_keys():
    alone, found = (
        summarise_one(MOVED, "db", "one", "two", False),
        summarise([MOVED], {"containers": ["db"]}, "d*", "one", "two", False),
    )
    assert found["published"] == {**alone["published"], "containers": [alone["published"]], "not_tried": []}
    assert found["lines"] == alone["lines"]


def test_several_containers_are_published_together_and_each_alone():
    found = summarise([MOVED, REFUSED], {"containers": ["a", "b", "c"]}, ["a", "[bc]"], "one", "two", False)
    assert [entry["status"] for entry in found["published"].pop("containers")] == ["moved", "failed"]
    assert found["published"] == {
        "status": "failed",
        "msg": "no",
        "container": "a, [bc]",
        "to": "two",
        "stopped": 2,
        "seconds": 10,
        "left_behind": ["a: the snapshot v1"],
        "lost_dns_names": [],
        "warnings": [],
        "not_tried": ["c"],
    }
    assert (found["lines"][0], found["lines"][-1]) == ("failed: 1 of 3 containers are on two", "not tried  c")


@pytest.mark.parametrize(
    ("selected", "status", "line"),
    [
        ({"containers": []}, "ok", "ok: no container is left to move to two"),
        ({"failed": True, "msg": "no"}, "failed", "failed: see the error above"),
    ],
)
def test_a_run_that_tries_no_container(selected, status, line):
    found = summarise([], selected, "*", "one", "two", False)
    assert (found["published"]["status"], found["lines"][0]) == (status, line)


def test_a_container_loses_the_names_of_those_that_stay():
    def moved(*others):
        return {**MOVED, "offer": {**MOVED["offer"], "dns_names": {name: f"{name}.lxc" for name in others}}}

    found = summarise([moved("b", "c", "d"), moved("d"), REFUSED], {"containers": [*"abc"]}, "*", "one", "two", False)
    entries = [(each["inventory_name"], each["lost_dns_names"]) for each in found["published"]["containers"]]
    assert entries == [("a.two", ["c.lxc", "d.lxc"]), ("b.two", ["d.lxc"]), ("c.one", [])]
    assert "DNS        on two, a does not resolve c.lxc, d.lxc" in found["lines"]
