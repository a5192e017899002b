"""The `ports` option: what is planned, and what is refused."""

from dataclasses import replace
from ipaddress import IPv4Interface

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.ports import PORT
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.claims import TaskClaims
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._network.settings import Bridge
from support.lxc_plans import claim_facts, facts_of, running, stopped, wanted_of

BRIDGE = Bridge("lxcbr0", IPv4Interface("10.0.3.1/24"))


def having(*ports, name="a", state=running):
    return state(name=name, record=Record(created=True, ports=ports))


def outcome(task, actual, *, bridges=(BRIDGE,), host=None):
    (wanted,) = wanted_of({"name": actual.location.name, **task})
    facts = facts_of(wanted, actual, host=host)
    facts = replace(facts, features={**facts.features, "ports": bridges})
    return Outcome(wanted, actual, plan_container(wanted, actual, facts))


ROWS = {
    "a new port needs no restart": ({"ports": ["80:80"]}, having(), ["configured"], ("80:80",)),
    "omitted means untouched": ({}, having("80:80"), [], ("80:80",)),
    "order and spelling are no change": (
        {"ports": ["2:2/tcp", "1:1", "1:1"]},
        having("1:1", "2:2"),
        [],
        ("1:1", "2:2"),
    ),
    "the list replaces": ({"ports": ["2:2"]}, having("1:1"), ["configured"], ("2:2",)),
    "allow_from is stored with the port": (
        {"ports": [{"port": "1:1", "allow_from": ["192.0.2.9", "10.0.0.0/8"]}]},
        having("1:1"),
        ["configured"],
        ("1:1 from 10.0.0.0/8,192.0.2.9/32",),
    ),
    "the same clients are no change": (
        {"ports": [{"port": "1:1", "allow_from": "192.0.2.9"}, {"port": "2:2"}]},
        having("1:1 from 192.0.2.9/32", "2:2"),
        [],
        ("1:1 from 192.0.2.9/32", "2:2"),
    ),
    "an empty one removes all": ({"ports": []}, having("1:1"), ["configured"], ()),
}


@pytest.mark.parametrize(("task", "actual", "actions", "ports"), ROWS.values(), ids=ROWS)
def test_plan(task, actual, actions, ports):
    plan = outcome(task, actual).plan
    assert (plan.actions, plan.settings.record.ports) == (actions, ports)


@pytest.mark.parametrize(
    ("task", "needed"),
    [
        ({"ports": ["80:80"]}, True),
        ({"ports": []}, False),
        ({}, False),
        ({"ports": ["80:80"], "state": "absent"}, False),
    ],
)
def test_only_a_task_that_names_a_port_needs_the_service(task, needed):
    assert (PORT in TaskClaims([outcome(task, having("80:80"))]).given_kinds) == needed


@pytest.mark.parametrize(
    ("ports", "host", "said"),
    [
        ([133342], {}, "not a string"),
        (["80:80", "127.0.0.1:80:81"], {}, "use the same host port"),
        (["1-90:1-90", "2:2/udp", {"port": "80:80", "allow_from": ["10.0.0.1"]}], {}, "use the same host port"),
        ([f"{number}:80" for number in range(1, 1002)], {}, "1001 entries, and a container may have 1000"),
        ([{"port": "80:80", "allow": []}], {}, "takes only port and allow_from"),
        ([{"allow_from": ["10.0.0.1"]}], {}, "takes only port and allow_from"),
        ([{"port": "80:80", "allow_from": []}], {}, "must list addresses or subnets"),
        ([{"port": "80:80", "allow_from": None}], {}, "must list addresses or subnets"),
        ([{"port": "80:80", "allow_from": ["10.0.0.1/8"]}], {}, "has host bits set"),
        ([{"port": "80:80", "allow_from": ["2001:db8::/32"]}], {}, "takes IPv4 addresses and subnets"),
        ([{"port": "80:80", "allow_from": [5]}], {}, "takes IPv4 addresses and subnets"),
        ([{"port": "127.0.0.1:80:80", "allow_from": ["10.0.0.1"]}], {}, "takes no allow_from"),
        (["80:80"], {"host": {"uid": 1000}}, "only root"),
        (["80:80"], {"bridges": ()}, "need an interface on lxc-net's bridge"),
        (["127.0.0.1:1:1", "80:80"], {"bridges": (BRIDGE._replace(nat=False),)}, "isolated, so 80:80 must"),
    ],
)
def test_refusal(ports, host, said):
    with pytest.raises(BerthError, match=said):
        outcome({"ports": ports}, having(), **host)


def test_check_mode_allows_for_a_bridge_that_the_role_makes():
    assert outcome({"ports": ["80:80"]}, having(), bridges=(), host={"predicting": True}).plan.missing


def test_a_static_address_without_a_gateway_is_warned_of():
    plan = outcome({"ports": ["80:80"]}, running("lxc.net.0.ipv4.address = 10.0.3.5/24")).plan
    assert ["no gateway" in warning for warning in plan.warnings] == [True]


def test_a_static_address_that_the_host_does_not_route_is_refused():
    with pytest.raises(BerthError, match=r"need an address in 10\.0\.3\.0/24"):
        outcome({"ports": ["80:80"]}, running("lxc.net.0.ipv4.address = 192.168.9.9/24"))


@pytest.mark.parametrize(
    ("fields", "bridge", "said"),
    [
        ({"ipv4": "192.168.9.9/24"}, BRIDGE, "need an address in"),
        ({"mtu": 1400}, BRIDGE._replace(nat=False), "is isolated"),
        ({"mtu": 1400}, BRIDGE._replace(name="other"), "need an interface"),
    ],
)
def test_a_new_network_must_suit_the_ports_that_stay(fields, bridge, said):
    task = {"network": {"eth0": fields}}
    with pytest.raises(BerthError, match=f"the container has the ports 80:80.*{said}"):
        outcome(task, having("80:80"), bridges=(bridge,))
    assert outcome({**task, "ports": []}, having("80:80"), bridges=(bridge,)).plan.settings.record.ports == ()
    assert outcome({}, having("80:80"), bridges=(bridge,)).plan.actions == []


B = having("80:80", name="b", state=stopped)
# The tasks for a and for b, what listens on the host, and the refusal.
CLASHES = {
    "a stopped container keeps its port": (["80:1"], None, [], "in use by the container b as 80:80"),
    "a long range holds it": (["2-999:2-999"], None, [], "in use by the container b as 80:80"),
    "another protocol": (["80:1/udp"], None, [], ""),
    "it moves within one task": (["80:1"], {"ports": []}, [], ""),
    "its holder goes": (["80:1"], {"state": "absent"}, [], ""),
    "it is given twice": (["81:1"], {"ports": ["81:2"]}, [], "81:1 is given twice: to a, and to b as 81:2"),
    "the host listens": (["20-30:20-30"], None, ["22:22"], "program on the host, on 0.0.0.0:22"),
    "on another address": (["192.0.2.1:53:53"], None, ["10.0.3.1:53:53"], ""),
    "an address of another host": (["192.0.2.9:81:80"], None, [], "does not have"),
}


@pytest.mark.parametrize(("ports", "task_of_b", "listening", "said"), CLASHES.values(), ids=CLASHES)
def test_clash(ports, task_of_b, listening, said):
    outcomes = [outcome({"ports": ports}, having())]
    if task_of_b:
        outcomes.append(outcome(task_of_b, B))
    facts = claim_facts(B, own=("192.0.2.1",), listening=listening)
    if said:
        with pytest.raises(BerthError, match=said):
            TaskClaims(outcomes).check(facts)
    else:
        TaskClaims(outcomes).check(facts)


def test_a_port_that_it_has_is_not_judged_again():
    assert TaskClaims([outcome({"ports": ["80:80"]}, B)]).new == []


def test_a_port_that_two_have_already_is_still_refused():
    first = outcome({"ports": ["80:80"]}, having("80:80"))
    with pytest.raises(BerthError, match="the port 80:80 is given twice: to a, and to b"):
        TaskClaims([first, outcome({"ports": ["80:80"]}, B)])
    TaskClaims([first, outcome({"ports": ["80:80"], "state": "absent"}, B)])


def test_a_neighbours_spoilt_entry_is_passed_over():
    outcomes, facts = [outcome({"ports": ["80:80"]}, having())], claim_facts(having("x", "80:1", name="b"))
    with pytest.raises(BerthError, match="in use by the container b as 80:1"):
        TaskClaims(outcomes).check(facts)
