"""Which clients the host's firewall admits to a port, and which NAT rules have a port."""

import json

import pytest
from ansible_collections.berth.containers.plugins.module_utils._network import spans
from ansible_collections.berth.containers.plugins.module_utils._network.exposure import HostRules, Interfaces, Target
from ansible_collections.berth.containers.plugins.module_utils._network.ports import parse_port
from ansible_collections.berth.containers.plugins.module_utils._network.rulesets import parse_rulesets
from hypothesis import given
from hypothesis import strategies as st

INTERFACES = Interfaces(["eth0", "eth1", "lxcbr0"], ["192.0.2.1", "198.51.100.1"], {"lxcbr0"})
SETS = {"banned": ["10.0.0.0/8"], "private": [25, {"elem": {"val": {"range": [5430, 5440]}, "comment": "db"}}]}
ALL, TEN, NOT_TEN = (
    "0.0.0.0-255.255.255.255",
    "10.0.0.0-10.255.255.255",
    "0.0.0.0-9.255.255.255 11.0.0.0-255.255.255.255",
)
SIBLINGS = f"lxcbr0 {ALL}"
PORT = "-p tcp -m tcp --dport 5432"


def host_rules(saved=None, listed=None):
    return HostRules(parse_rulesets(saved, listed), INTERFACES, lambda _chain, name: SETS[name])


def iptables(rules, table="filter"):
    """A rule without a chain is in the first chain. DROP alone is that chain's policy."""
    chains = ["PREROUTING"] if table == "nat" else ["INPUT", "FORWARD"]
    lines = [f":{name} {'DROP' if 'DROP' in rules else 'ACCEPT'} [0:0]" for name in chains]
    lines += [rule if rule.startswith("-A") else f"-A {chains[0]} {rule}" for rule in rules if rule != "DROP"]
    return host_rules("\n".join([f"*{table}", ":own - [0:0]", *lines, "COMMIT", ""]))


def shown(gates):
    return [" ".join(filter(None, (gate.link, gate.address, *spans.address_ranges(gate.sources)))) for gate in gates]


def admitted(rules, entry="5432:80"):
    ((_port, gates),) = rules.gates(parse_port(entry), Target("lxcbr0", "10.0.3.9"))
    return shown(gates)


FOR_TEN = [f"eth0 {TEN}", f"eth1 {TEN}", SIBLINGS]
IPTABLES = {
    "a default drop names no port": (["DROP", "-p tcp --dport 22 -j ACCEPT", "-j REJECT"], [ALL]),
    "a drop": ([f"{PORT} -j DROP"], []),
    "another protocol": (["-p udp --dport 5432 -j DROP"], [ALL]),
    "multiport": (["-p tcp -m multiport --dports 25,5000:6000 -j REJECT --reject-with tcp-reset"], []),
    "all but other ports": (["-p tcp -m multiport ! --dports 22,80 -j DROP"], []),
    "a comment is no condition": ([f'{PORT} -m comment --comment "don\'t -j ACCEPT" -j DROP'], []),
    "a drop for some, beside a default drop": (["DROP", f"-s 10.0.0.0/8 {PORT} -j DROP"], [NOT_TEN]),
    "a drop for the others": ([f"! -s 10.0.0.0/8 {PORT} -j DROP"], [TEN]),
    "an accept for some": (["DROP", f"-s 10.0.0.0/8 {PORT} -j ACCEPT"], FOR_TEN),
    "an accept, and nothing drops": ([f"-s 10.0.0.0/8 {PORT} -j ACCEPT"], [ALL]),
    "the first rule wins": (["-s 10.0.0.0/8 -j ACCEPT", f"{PORT} -j DROP"], [TEN]),
    "known connections are no clients": (["-m conntrack --ctstate ESTABLISHED -j ACCEPT", f"{PORT} -j DROP"], []),
    "one link": (["DROP", f"-i eth1 {PORT} -j ACCEPT"], [f"eth1 {ALL}", SIBLINGS]),
    "a link that is missing": (["DROP", f"-i wg+ {PORT} -j ACCEPT"], [SIBLINGS]),
    "one address": ([f"-d 192.0.2.1/32 {PORT} -j DROP"], [f"198.51.100.1 {ALL}"]),
    "multicast is no grant": (["DROP", f"-d 224.0.0.251/32 {PORT} -j ACCEPT"], [ALL]),
    "a ban list": (["DROP", f"{PORT} -j own", "-A own -s 10.0.0.0/8 -j REJECT", "-A own -j RETURN"], [NOT_TEN]),
    "a return": ([f"{PORT} -j own", "-A own -s 10.0.0.0/8 -j RETURN", "-A own -j DROP"], [TEN]),
    "a goto never comes back": (["-s 10.0.0.0/8 -g own", f"{PORT} -j DROP"], [TEN]),
    "an ipset": ([f"{PORT} -m set --match-set banned src -j DROP"], [NOT_TEN]),
    "an unknown drop closes": ([f"{PORT} -m mark --mark 0x1 -j DROP"], []),
    "an unknown accept opens nothing": (["DROP", f"{PORT} -m mark --mark 0x1 -j ACCEPT"], [SIBLINGS]),
    "an unknown drop of no port": (["DROP", "-m mark --mark 0x1 -j DROP", f"{PORT} -j ACCEPT"], [ALL]),
    "a rate limit": ([f"{PORT} -m recent --update --seconds 30 --hitcount 6 -j DROP"], [ALL]),
    "bad flags": ([f"{PORT} ! --tcp-flags FIN,SYN,RST,ACK SYN -j DROP"], [ALL]),
    "a forward rule for some": (["DROP", "-A FORWARD -s 10.0.0.0/8 -p tcp --dport 80 -j ACCEPT"], FOR_TEN),
    "the containers' own way out": (["DROP", "-A FORWARD -i lxcbr0 -p tcp --dport 80 -j ACCEPT"], [ALL]),
    "Docker's port": (["DROP", "-A FORWARD -d 172.17.0.2/32 -o docker0 -p tcp --dport 80 -j ACCEPT"], [ALL]),
}


@pytest.mark.parametrize(("rules", "clients"), IPTABLES.values(), ids=IPTABLES)
def test_iptables(rules, clients):
    assert admitted(iptables(rules)) == clients


def match(left, right, operator="=="):
    protocol, field = left.split()
    return {"match": {"op": operator, "left": {"payload": {"protocol": protocol, "field": field}}, "right": right}}


NFT = {
    "a named set": ([match("tcp dport", "@private")], []),
    "a set of other ports": ([match("tcp dport", {"set": [22, {"range": [5433, 6000]}]})], [ALL]),
    "any protocol": ([match("th dport", 5432), match("ip saddr", "@banned", "!=")], [TEN]),
    "above": ([match("tcp dport", 5431, ">")], []),
    "below": ([match("tcp dport", 5432, "<")], [ALL]),
    "IPv6": ([match("tcp dport", 5432), match("ip6 saddr", "::1")], [ALL]),
    "over a limit": ([match("tcp dport", 5432), {"limit": {"rate": 9, "per": "second", "inv": True}}], [ALL]),
}


@pytest.mark.parametrize(("conditions", "clients"), NFT.values(), ids=NFT)
def test_an_nft_rule_that_drops(conditions, clients):
    place = {"family": "inet", "table": "filter"}
    chain = {**place, "name": "in", "type": "filter", "hook": "input", "policy": "accept"}
    rule = {**place, "chain": "in", "handle": 1, "expr": [*conditions, {"drop": None}]}
    assert admitted(host_rules(listed=json.dumps({"nftables": [{"chain": chain}, {"rule": rule}]}))) == clients


@pytest.mark.parametrize(
    ("entry", "clients"), [({"port": "5432:80", "allow_from": ["10.0.0.0/8"]}, [TEN]), ("127.0.0.1:5432:80", [ALL])]
)
def test_the_firewall_has_no_say(entry, clients):
    assert admitted(iptables([f"{PORT} -j DROP"]), entry) == clients


def test_the_bridges_own_dns_is_no_grant():
    assert admitted(iptables(["DROP", "-i lxcbr0 -p udp --dport 53 -j ACCEPT"]), "192.0.2.1:53:53/udp") == [ALL]


def test_only_the_named_part_of_a_range_is_closed():
    rules, port = iptables([f"{PORT} -j DROP"]), parse_port("5430-5439:30-39")
    parts = [(str(part), shown(gates)) for part, gates in rules.gates(port)]
    assert parts == [("5430-5431:30-31", [ALL]), ("5432:32", []), ("5433-5439:33-39", [ALL])]
    assert str(rules.closed_part(port)) == "5432:32"


NAT = {
    "Docker": (["-m addrtype --dst-type LOCAL -j own", f"-A own ! -i docker0 {PORT} -j DNAT --to 172.17.0.2"], True),
    "a whole address": (["-d 192.0.2.1/32 -j DNAT --to 10.9.9.9"], True),
    "a redirect": ([f"{PORT} -j REDIRECT --to-ports 22"], True),
    "a cluster's address": ([f"-d 10.96.0.1/32 {PORT} -j own", "-A own -j DNAT --to 10.9.9.9"], False),
    "another port": (["-p tcp --dport 80 -j DNAT --to 10.9.9.9"], False),
    "a chain that nothing calls": ([f"-A own {PORT} -j DNAT --to 10.9.9.9"], False),
    "our own": ([f"{PORT} -m comment --comment berth.containers-1-0123456789 -j DNAT --to 10.0.3.9"], False),
}


@pytest.mark.parametrize(("rules", "taken"), NAT.values(), ids=NAT)
def test_nat_rules(rules, taken):
    assert bool(iptables(rules, "nat").translator_of(parse_port("5430-5439:5430-5439"))) == taken


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted).map(tuple)).map(spans.union)


@given(SPANS, SPANS, st.integers(0, 31))
def test_spans_behave_as_sets(one, other, number):
    in_one, in_other = (any(first <= number <= last for first, last in each) for each in (one, other))
    assert spans.holds(spans.intersection(one, other), number) == (in_one and in_other)
    assert spans.holds(spans.without(one, other), number) == (in_one and not in_other)
