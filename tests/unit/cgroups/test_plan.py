import json

import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.hierarchies import Hierarchy
from ansible_collections.berth.containers.plugins.module_utils._leaks.model import (
    Cgroup,
    CgroupDir,
    Keep,
    Match,
    Occupant,
    Role,
)
from ansible_collections.berth.containers.plugins.module_utils._leaks.plan import (
    ObservedCgroups,
    Pin,
    Plan,
    excluded_or_mounted,
    make_plan,
)
from ansible_collections.berth.containers.plugins.module_utils._leaks.report import report
from hypothesis import given
from hypothesis import strategies as st

PROCESS = Occupant(7, "driver", 1)
STATES = st.sampled_from(["empty", "live", "movable", "immovable", "payload"])


def directory(name, role=Role.MONITOR, owners=(), mounted=()):
    made = Cgroup(Match(name, role, owners), name)
    made.add(CgroupDir(Hierarchy("", "/m", mounted=frozenset(mounted)), "/", "/m", 1), 2)
    return made


@pytest.mark.parametrize(
    ("role", "seen", "move", "outcome"),
    [
        pytest.param(Role.PAYLOAD, "", False, {"remove"}, id="empty and dead"),
        pytest.param(Role.PAYLOAD, "kept", True, {"kept"}, id="empty, but its owner lives"),
        pytest.param(Role.PAYLOAD, "occupied", True, {"kept"}, id="a payload is never moved out of"),
        pytest.param(Role.PARENT, "occupied", True, {"kept"}, id="nor is a parent"),
        pytest.param(Role.MONITOR, "occupied", False, {"pinned"}, id="a pin is reported"),
        pytest.param(Role.MONITOR, "occupied", True, {"pinned", "remove"}, id="a pin is moved when asked"),
        pytest.param(Role.MONITOR, "occupied stuck", True, {"pinned"}, id="one of two pins cannot move"),
        pytest.param(Role.MONITOR, "occupied kept", True, {"kept"}, id="a living owner's monitor"),
    ],
)
def test_what_becomes_of_a_cgroup(role, seen, move, outcome):
    one = directory("one", role)
    kept = {one: Keep("runs")} if "kept" in seen else {}
    occupied = {one: [PROCESS]} if "occupied" in seen else {}
    pins = {one: [Pin(PROCESS), Pin(PROCESS, obstacle="frozen" if "stuck" in seen else None)]}
    plan = make_plan(ObservedCgroups("lxc", [one], kept, occupied, pins), move=move)
    assert {part for part in ("remove", "pinned", "kept") if one in getattr(plan, part)} == outcome


@pytest.mark.parametrize(
    ("exclude", "mounted", "stays"),
    [
        ([], [], False),
        (["db", "web"], [], True),
        (["w?b"], [], True),
        (["lxc.monitor.*"], [], True),
        (["we", "WEB"], [], False),
        ([], ["/lxc.monitor.web-1"], True),
        ([], ["/lxc.monitor.web-1/inner"], True),
        ([], ["/lxc.monitor.web-10"], False),
    ],
)
def test_what_is_excluded_or_mounted(exclude, mounted, stays):
    leak = directory("lxc.monitor.web-1", owners=("web-1", "web"), mounted=mounted)
    assert bool(excluded_or_mounted(leak, exclude, any_mounted=bool(mounted))) == stays


@given(st.lists(st.tuples(STATES, st.integers(0, 8)), max_size=8), st.booleans())
def test_a_cgroup_goes_only_after_all_that_is_in_it(shapes, move):
    found = [
        Cgroup(Match(str(index), Role.PAYLOAD if state == "payload" else Role.MONITOR, ()), str(index))
        for index, (state, _holder) in enumerate(shapes)
    ]
    for index, (_state, holder) in enumerate(shapes):
        if holder < index:
            found[holder].nested += (str(index),)
    state = {cgroup: shape[0] for cgroup, shape in zip(found, shapes)}
    seen = ObservedCgroups(
        "lxc",
        found,
        kept={cgroup: Keep("runs") for cgroup in found if state[cgroup] == "live"},
        occupied={cgroup: [PROCESS] for cgroup in found if state[cgroup] not in ("empty", "live")},
        pins={cgroup: [Pin(PROCESS, obstacle="no" if state[cgroup] == "immovable" else None)] for cgroup in found},
    )
    plan = make_plan(seen, move=move)

    def may_go(cgroup, move=move):
        free = state[cgroup] == "empty" or (move and state[cgroup] == "movable")
        return free and all(may_go(found[int(name)], move) for name in cgroup.nested)

    assert set(plan.remove) == set(filter(may_go, found))
    assert {*plan.remove, *plan.pinned, *plan.kept} == set(found)
    for cgroup, (pin,) in plan.pinned.items():
        assert (pin.obstacle is None) == may_go(cgroup, move=True)
    for position, cgroup in enumerate(plan.remove):
        assert set(cgroup.nested) <= {earlier.name for earlier in plan.remove[:position]}


def test_a_pin_gives_the_reason_when_a_move_would_not_free_its_cgroup():
    outer, inner = (Cgroup(Match(name, Role.MONITOR, ()), name) for name in ("outer", "inner"))
    outer.nested = ("inner",)
    seen = {"kept": {inner: Keep("runs")}, "occupied": {outer: [PROCESS]}, "pins": {outer: [Pin(PROCESS)]}}
    (entry,) = report(
        [make_plan(ObservedCgroups("lxc", [outer, inner], **seen), move=False)], moved=(), dying=0, limit=9
    )["pinned"]
    assert entry["processes"][0]["reason"] == "the cgroup contains inner, which is kept"


def test_the_result_stays_small_with_long_names_in_thirteen_hierarchies():
    mount = "/sys/fs/cgroup/net_cls,net_prio"
    plan = Plan("lxc")
    for number in range(1000):
        name = f"lxc.monitor.task-{number:036}"
        plan.remove.append(Cgroup(Match(name, Role.MONITOR, ()), name))
        for _each in range(13):
            plan.remove[-1].add(CgroupDir(Hierarchy("net_cls", mount), "/", mount, 1), number)
    result = report([plan], moved=(), dying=0, limit=100)
    assert len(json.dumps(result)) < 60_000
    assert [len(entry["paths"]) + entry.get("more_paths", 0) for entry in result["removed"]] == [13] * 100
    assert result["summary"]["removed"] == 1000
