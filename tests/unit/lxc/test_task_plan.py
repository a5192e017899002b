"""What is decided for a task as a whole: the order of its containers, and who gets which address."""

from ipaddress import IPv4Address

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import AddressFacts
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.addresses import check_claims, new_claims
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.order import plan_order
from lxc_plans import absent, facts_of, location, running, stopped, user, wanted_of

GONE = {"state": "absent"}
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


def claim(address, other, task_of_other=None, **facts):
    """Gives the address to a, beside the container b. Returns the warnings."""
    entries = [{"network": {"eth0": {"ipv4": f"{address}/24"}}}]
    entries += [] if task_of_other is None else [{"name": "b", **task_of_other}]
    outcomes = [
        Outcome(wanted, actual, plan_container(wanted, actual, facts_of(wanted, actual)))
        for wanted, actual in zip(wanted_of(*entries), (stopped(), other))
    ]
    plans = {outcome.key: outcome.plan for outcome in outcomes}
    check_claims(new_claims(outcomes), plans, AddressFacts((stopped(), other), **facts))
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
    assert "DHCP range" in claim("10.0.3.64", stopped(name="b"), dhcp_pool=pool)[0]
    assert claim("10.0.3.63", stopped(name="b"), dhcp_pool=pool) == []
