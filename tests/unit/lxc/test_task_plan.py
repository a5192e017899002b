"""What is decided for a task as a whole: the order of its containers, and who gets which address."""

from dataclasses import replace
from ipaddress import IPv4Address

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.usage import Layers
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.claims import TaskClaims
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.order import plan_order
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.task import leave_dependants, plan_task
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan_facts import IdFacts
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import CONFIGURING, Record
from support.lxc_plans import absent, claim_facts, facts_of, location, running, stopped, user, wanted_of

GONE = {"state": "absent"}
CUT_SHORT = stopped(name="b", record=Record(created=True, cloned_from="a", phase=CONFIGURING))
CURRENT = Record(created=True, cloned_from="a", cloned_digest="now")
NO_CONFIG = replace(running(name="b"), config=None)
FIVE = "lxc.net.0.ipv4.address = 10.0.3.5/24"


def order(a, b, actual=None, **facts_of_a):
    actual = actual or stopped()
    first, second = wanted_of(a, {"name": "b", **b})
    observed = {
        "/lxc/a": (actual, facts_of(first, actual, **facts_of_a)),
        "/lxc/b": (absent("b"), facts_of(second, absent("b"))),
    }
    return plan_order([first, second], observed).after


@pytest.mark.parametrize(
    ("a", "b", "facts", "before_a", "before_b"),
    [
        ({}, {}, {}, [], []),
        ({"state": "stopped"}, {"clone_from": "a"}, {}, [], ["/lxc/a"]),
        ({}, {"clone_from": "a"}, {}, ["/lxc/b"], []),
        (GONE, {"clone_from": "a"}, {}, [], ["/lxc/a"]),
        (GONE, GONE, {"clones": [location("b")]}, ["/lxc/b"], []),
        (GONE, GONE, {"users": [user("b", "/lxc/a/x")]}, ["/lxc/b"], []),
        (GONE, {}, {"clones": [location("b")]}, [], []),
    ],
)
def test_the_order(a, b, facts, before_a, before_b):
    assert order(a, b, **facts) == {"/lxc/a": before_a, "/lxc/b": before_b}


def test_a_circle_is_refused():
    with pytest.raises(BerthError, match="a, b depend on each other"):
        order({"clone_from": "b", "state": "stopped"}, {"clone_from": "a", "state": "stopped"}, absent())


def planned(*pairs):
    """Plans a task of (entry, actual, facts), as the module does."""
    containers = wanted_of(*({"name": actual.location.name, **entry} for entry, actual, _facts in pairs))
    outcomes = [Outcome(wanted, pair[1]) for wanted, pair in zip(containers, pairs)]
    facts = {each.key: facts_of(each.wanted, each.before, **pair[2]) for each, pair in zip(outcomes, pairs)}
    order = plan_task(outcomes, facts)
    TaskClaims(outcomes).order_handovers(order)
    leave_dependants(outcomes, order)
    return outcomes, order


def test_what_the_host_lacks_refuses_a_real_run_and_not_a_prediction():
    task = {"devices": {"/dev/gone": {}}}
    with pytest.raises(BerthError, match="/dev/gone does not exist"):
        planned((task, stopped(), {}))
    (outcome,), _order = planned((task, stopped(), {"host": {"predicting": True}}))
    assert outcome.plan.missing


def raw(line):
    return {"container_config": [line]}, stopped(name="b"), {}


def copy_of_a(original, **entry):
    return {"clone_from": "a", **entry}, absent("b"), {"original": original}


@pytest.mark.parametrize(
    "reader", [copy_of_a(running()), ({"image": "/lxc/a/x"}, absent("b"), {"existing": {"/lxc/a/x"}})]
)
def test_a_copy_is_made_between_the_stop_and_the_removal_of_its_source(reader):
    (source, _copy), order = planned((GONE, running(), {}), reader)
    assert [type(step).__name__ for step in source.plan.steps] == ["Stop", "Copy", "Destroy"]
    assert (source.plan.steps[0].resume, order.relies_on["/lxc/b"]) == ("running", ["/lxc/a"])


@pytest.mark.parametrize(
    ("source", "copy", "said"),
    [
        (stopped(), absent("b", files=frozenset({"x"})), ["because b failed", "contains files"]),
        (stopped(record=Record(protected=True)), absent("b"), ["is protected", "because a failed"]),
        (stopped(), NO_CONFIG, ["because b failed", "config is missing"]),
        (running(), CUT_SHORT, ["changed since an interrupted run copied it to b", "remove b"]),
        (stopped(), CUT_SHORT, ["changed since an interrupted run copied it to b", "remove b"]),
    ],
)
def test_a_rename_that_cannot_be_whole_is_not_begun(source, copy, said):
    facts = {"original": source} if copy.state == "absent" else {}
    outcomes, _order = planned((GONE, source, {}), ({"clone_from": "a"}, copy, facts))
    assert [text in each.failure for text, each in zip(said, outcomes)] == [True, True]
    assert outcomes[0].plan.steps == ()


def test_a_rename_goes_on_once_the_removal_has_begun():
    (source, _copy), _order = planned((GONE, stopped(), {}), copy_of_a(stopped()))
    half_removed = replace(stopped(), config=source.plan.steps[-1].config)
    outcomes, _order = planned((GONE, half_removed, {}), ({"clone_from": "a"}, CUT_SHORT, {}))
    assert [(each.failure, each.plan.actions[-1]) for each in outcomes] == [("", "destroyed"), ("", "started")]


@pytest.mark.parametrize(
    ("records", "removed"),
    [
        ([CURRENT], True),
        ([Record(created=True)], False),
        ([Record(created=True, cloned_from="")], False),
        ([Record(created=True, cloned_from="z")], False),
        ([Record()], False),
        ([Record(), CURRENT], True),
    ],
)
def test_a_source_is_removed_only_if_one_of_its_clones_may_be_a_copy(records, removed):
    clones = [({"clone_from": "a"}, stopped(name=name, record=record), {}) for name, record in zip("bc", records)]
    (source, *_clones), _order = planned((GONE, stopped(), {"digest": "now"}), *clones)
    assert (source.plan.actions == ["destroyed"], "not known to be a copy" in source.failure) == (removed, not removed)


@pytest.mark.parametrize(
    ("clone", "said"),
    [
        (CUT_SHORT, "changed since an interrupted run copied it to b"),
        (NO_CONFIG, "has no config"),
        (stopped(name="b", record=Record()), "not known to be a copy of a"),
        (stopped(name="b", record=CURRENT), "a has changed since it was cloned to b"),
        (stopped(name="b", record=replace(CURRENT, cloned_digest="")), "a may have changed since it was cloned"),
    ],
)
def test_a_source_is_not_removed_for_a_clone_name_that_may_be_no_copy(clone, said):
    (wanted,) = wanted_of({"name": "a", **GONE, "clone_name": "b"})
    facts = replace(facts_of(wanted, stopped()), clone=(clone, facts_of(wanted.clone, clone)))
    with pytest.raises(BerthError, match=said):
        plan_container(wanted, stopped(), facts)


def new_in(directory, name):
    return {"template": "busybox", "directory": directory}, absent(name), {}


def test_the_directories_of_new_containers_are_locked():
    outcomes, _order = planned(new_in("/nowhere/a", "a"), new_in("/nowhere/ab", "b"))
    assert {"/nowhere/a", "/nowhere/ab"} <= TaskClaims(outcomes).lock_names()


BASE, TOP = Layers(frozenset([1])), Layers(frozenset([2]), frozenset([1]))


def test_of_two_names_for_one_rootfs_the_one_to_run_comes_last():
    _outcomes, order = planned(
        ({}, stopped(layers=BASE), {}), ({"state": "present"}, stopped(name="b", layers=BASE), {})
    )
    assert order.after == {"/lxc/a": ["/lxc/b"], "/lxc/b": []}


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ((GONE, stopped(), {}), copy_of_a(stopped(), snapshot=True), "depends on its source"),
        (({}, stopped(), {}), copy_of_a(stopped(), snapshot=True), "keep writing to the lower layer"),
        ((GONE, stopped(), {}), ({"mounts": {"/d": {"source": "/lxc/a/x"}}}, stopped(name="b"), {}), "storage of a"),
        ((GONE, stopped(), {}), ({"archive": True, "archive_path": "/lxc/a"}, stopped(name="b"), {}), "storage of a"),
        (
            ({"template": "busybox"}, absent(), {}),
            ({"template": "busybox", "directory": "/lxc/a/rootfs"}, absent("b"), {}),
            "overlaps the storage of the container a",
        ),
        (
            ({"template": "busybox", "state": "stopped"}, absent(), {}),
            ({"clone_from": "a", "snapshot": True}, absent("b"), {"ids": IdFacts(mounts_overlays=False)}),
            "'b': an unprivileged container on an overlay needs",
        ),
        (new_in("/srv/a", "a"), new_in("/srv/a", "b"), "the directory /srv/a is given twice: to a, and to b$"),
        (new_in("/srv/a/x", "a"), new_in("/srv/a", "b"), "given twice: to a, and to b as /srv/a$"),
        ((GONE, stopped(), {}), raw("lxc.mount.entry = /lxc/a/x d none bind 0 0"), "storage of a"),
        ((GONE, stopped(), {}), raw("lxc.rootfs.path = dir:/lxc/a/rootfs"), "storage of a"),
        (({}, stopped(layers=BASE), {}), ({}, stopped(name="b", layers=TOP), {}), "cannot both be started"),
        (({}, stopped(layers=BASE), {}), ({}, stopped(name="b", layers=BASE), {}), "cannot both be started"),
    ],
)
def test_entries_that_cannot_both_be_carried_out(first, second, said):
    with pytest.raises(BerthError, match=said):
        planned(first, second)


@pytest.mark.parametrize("address", [7, 6])
def test_an_address_is_given_up_before_it_is_taken_and_a_swap_is_no_circle(address):
    def moves(number):
        return {"network": {"eth0": {"ipv4": f"10.0.3.{number}/24"}}}

    six = stopped(FIVE.replace("3.5", "3.6"), name="b")
    outcomes, order = planned((moves(address), stopped(FIVE), {}), (moves(5), six, {}))
    assert order.after == {"/lxc/a": [], "/lxc/b": ["/lxc/a"]}
    assert {"the address 10.0.3.5 on lxcbr0", "the address 10.0.3.6 on lxcbr0"} <= TaskClaims(outcomes).lock_names()


def claim(address, other, task_of_other=None, **facts):
    """Gives the address to a, beside the container b. Returns the warnings."""
    entries = [{"network": {"eth0": {"ipv4": f"{address}/24"}}}]
    entries += [] if task_of_other is None else [{"name": "b", **task_of_other}]
    outcomes = [
        Outcome(wanted, actual, plan_container(wanted, actual, facts_of(wanted, actual)))
        for wanted, actual in zip(wanted_of(*entries), (stopped(), other))
    ]
    TaskClaims(outcomes).check(claim_facts(stopped(), other, **facts))
    return outcomes[0].warnings


HOLDER = running(FIVE, name="b", addresses=("10.0.3.5",))
MOVES = {"network": {"eth0": {"ipv4": "10.0.3.6/24"}}}


@pytest.mark.parametrize(
    ("other", "task", "said"),
    [
        (stopped(FIVE, name="b"), None, "in use by the container b"),
        (running(name="b", addresses=("10.0.3.5",)), None, "in use by the container b"),
        (HOLDER, {**MOVES, "on_change": "defer"}, "in use by the container b"),
        (stopped(name="b"), {"network": {"eth0": {"ipv4": "10.0.3.5/24"}}}, "given twice"),
    ],
)
def test_an_address_that_is_taken(other, task, said):
    with pytest.raises(BerthError, match=said):
        claim("10.0.3.5", other, task)


@pytest.mark.parametrize(
    ("other", "task"), [(HOLDER, MOVES), (HOLDER, GONE), (stopped(FIVE, "lxc.net.0.link = br1", name="b"), None)]
)
def test_an_address_that_is_free(other, task):
    assert claim("10.0.3.5", other, task) == []


def test_the_hosts_address_and_the_dhcp_range():
    with pytest.raises(BerthError, match="in use by the host itself"):
        claim("10.0.3.1", stopped(name="b"), own=("10.0.3.1",))
    pool = (IPv4Address("10.0.3.64"), IPv4Address("10.0.3.254"))
    assert "DHCP range" in claim("10.0.3.64", stopped(name="b"), dhcp_pools={"range": pool})[0]
    assert claim("10.0.3.63", stopped(name="b"), dhcp_pools={"range": pool}) == []
