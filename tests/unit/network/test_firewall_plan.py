"""Where each firewall is opened, and what the audit makes of it."""

import json
from ipaddress import IPv4Interface

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._network import firewalld
from ansible_collections.berth.containers.plugins.module_utils._network.accept_rules import plan_accept_rules
from ansible_collections.berth.containers.plugins.module_utils._network.exposure import HostRules, Interfaces
from ansible_collections.berth.containers.plugins.module_utils._network.findings import blocked, without_nat
from ansible_collections.berth.containers.plugins.module_utils._network.port_findings import PortUsers
from ansible_collections.berth.containers.plugins.module_utils._network.ports import parse_port
from ansible_collections.berth.containers.plugins.module_utils._network.rulesets import (
    Chain,
    Rule,
    Rulesets,
    parse_rulesets,
    read_rulesets,
)
from ansible_collections.berth.containers.plugins.module_utils._network.settings import Bridge
from ansible_collections.berth.containers.plugins.module_utils._network.ufw import plan_ufw

BRIDGE = Bridge("lxcbr0", IPv4Interface("10.0.3.1/24"))
ISOLATED = Bridge("back", IPv4Interface("10.0.4.1/24"), nat=False)


def iptables(policy, *rules):
    chains = "".join(f":{name} - [0:0]\n" for name in ("mine", "empty"))
    lines = "".join(f"-A {rule}\n" for rule in rules)
    return parse_rulesets(f"*filter\n:INPUT ACCEPT [0:0]\n:FORWARD {policy} [0:0]\n{chains}{lines}COMMIT\n", None)


def nft(policy, *rules, table="filter"):
    chain = {"family": "inet", "table": table, "name": "fw", "type": "filter", "hook": "forward", "policy": policy}
    listed = [
        {"rule": {"family": "inet", "table": table, "chain": "fw", "handle": handle, "expr": expr}}
        for handle, expr in enumerate(rules, 7)
    ]
    return parse_rulesets(None, json.dumps({"nftables": [{"metainfo": {}}, {"chain": chain}, *listed]}))


def from_link(name, op="=="):
    return {"match": {"op": op, "left": {"meta": {"key": "iifname"}}, "right": name}}


def script(rulesets, bridges=(BRIDGE,)):
    return [line for step in plan_accept_rules(bridges, rulesets, with_ufw=False) for line in step.stdin.splitlines()]


ACCEPT, DROP = {"accept": None}, {"drop": None}
# The rule set, how the first opening begins, and whether the audit calls the way out blocked.
ROWS = {
    "open": (iptables("ACCEPT", "FORWARD -p tcp -j DROP"), None, False),
    "a policy": (iptables("DROP", "FORWARD -j mine", "mine -j RETURN"), "-I FORWARD 1 ", True),
    "after the owner's rules": (iptables("DROP", "FORWARD -d 10.0.0.0/8 -j DROP"), "-I FORWARD 2 ", True),
    "before a last word": (
        iptables("ACCEPT", "FORWARD -p tcp -j DROP", 'FORWARD -m comment --comment "a -i b" -j REJECT'),
        "-I FORWARD 2 ",
        True,
    ),
    "before its logging": (
        iptables("DROP", "FORWARD -p tcp -j DROP", "FORWARD -m limit --limit 3/min -j LOG", "FORWARD -j empty"),
        "-I FORWARD 2 ",
        True,
    ),
    "in the chain that drops": (
        iptables("ACCEPT", "FORWARD -j mine", "mine -p tcp -j DROP", "mine -j DROP"),
        "-I mine 2 ",
        True,
    ),
    "but not if INPUT shares it": (
        iptables("ACCEPT", "FORWARD -j mine", "INPUT -p udp -j mine", "mine -p tcp -j DROP", "mine -j DROP"),
        "-I FORWARD 1 ",
        True,
    ),
    "a policy that nothing reaches": (iptables("DROP", "FORWARD -j mine", "mine -j ACCEPT"), None, False),
    "a limited accept is not for all": (
        iptables("DROP", "FORWARD -m limit --limit 1/sec -j ACCEPT"),
        "-I FORWARD 2 ",
        True,
    ),
    "a rule for all other links": (iptables("DROP", "FORWARD ! -i lxcbr0 -j ACCEPT"), "-I FORWARD 2 ", True),
    "nft's policy": (nft("drop", [from_link("eth0"), ACCEPT]), "add rule inet filter fw ", True),
    "nft's last word": (
        nft("accept", [from_link("lxcbr0", "!="), ACCEPT], [{"counter": {}}, {"reject": None}]),
        "insert rule inet filter fw position 8 ",
        True,
    ),
    "an open nft chain": (nft("accept", [from_link("eth0"), DROP]), None, False),
    "firewalld's table is its own": (nft("drop", table="firewalld"), None, True),
}


@pytest.mark.parametrize(("rulesets", "start", "is_blocked"), ROWS.values(), ids=ROWS)
def test_where_a_rule_set_is_opened(rulesets, start, is_blocked):
    openings = [line for line in script(rulesets) if "lxcbr0" in line]
    assert [line[: len(start or "")] for line in openings[:1]] == ([start] if start else [])
    assert [finding.code for finding in blocked([BRIDGE], rulesets)] == (["forwarding_blocked"] if is_blocked else [])


@pytest.mark.parametrize(
    "rulesets",
    [
        iptables("DROP", "FORWARD -i lxcbr0 -o eth0 -j ACCEPT"),
        iptables("DROP", "FORWARD -i lxc+ -j mine"),
        iptables("DROP", "FORWARD -s 10.0.0.0/16 -j ACCEPT"),
        nft("drop", [from_link({"set": ["lxcbr0", "wg0"]}), ACCEPT]),
    ],
)
def test_a_way_out_that_the_owner_has_written_is_not_widened(rulesets):
    assert [line for line in script(rulesets) if "-i lxcbr0" in line or "iifname" in line] == []
    assert list(blocked([BRIDGE], rulesets)) == []


@pytest.mark.parametrize(
    ("routed", "rule", "opened"),
    [
        (True, "FORWARD -p tcp -j DROP", True),
        (False, "FORWARD -p tcp -j DROP", False),
        (True, "FORWARD -s 192.0.2.7/32 -o lxcbr0 -j ACCEPT", False),
        (True, "FORWARD -d 10.0.3.5/32 -j ACCEPT", False),
        (True, "FORWARD -d 10.0.9.5/32 -j ACCEPT", True),
    ],
)
def test_a_routed_bridge_is_opened_unless_the_owner_has_rules_for_that(routed, rule, opened):
    lines = script(iptables("DROP", rule), [BRIDGE._replace(routed=routed)])
    assert any(line.endswith(" -o lxcbr0 -j ACCEPT") for line in lines) == opened


def test_an_isolated_bridge_is_opened_to_itself_alone():
    (opening,) = (line for line in script(iptables("DROP"), [ISOLATED]) if "back" in line)
    assert opening.endswith(" -i back -o back -j ACCEPT")


def test_our_rules_stay_move_behind_a_new_one_of_the_owners_and_go():
    ours = [f"FORWARD {line.split(' ', 3)[3]}" for line in script(iptables("DROP"))[1:-1]]
    assert script(iptables("DROP", *ours)) == []
    moved = script(iptables("DROP", *ours, "FORWARD -p tcp -j DROP"))[1:-1]
    assert moved[:3] == [f"-D {rule}" for rule in ours]
    assert [line.split()[2] for line in moved[3:]] == ["2", "3", "4"]
    assert script(iptables("ACCEPT", *ours))[1:-1] == moved[:3]


@pytest.mark.parametrize(
    ("rule", "lost"),
    [
        ("-s 10.0.3.0/24 -j MASQUERADE", False),
        ("-o eth0 -j SNAT --to x", False),
        ("-s 172.17.0.0/16 -j MASQUERADE", True),
    ],
)
def test_nat(rule, lost):
    rulesets = parse_rulesets(f"*nat\n:POSTROUTING ACCEPT\n-A POSTROUTING {rule}\nCOMMIT\n", None)
    assert [finding.subject for finding in without_nat([BRIDGE, ISOLATED], rulesets)] == (["lxcbr0"] if lost else [])


def stored(action, protocol, port, links, ours=False):
    comment = f" comment={b'berth.containers'.hex()}" if ours else ""
    return f"### tuple ### {action} {protocol} {port} 0.0.0.0/0 any 0.0.0.0/0 {links}{comment}\n"


DHCP_AND_DNS = stored("allow", "udp", 67, "in_lxcbr0", True) + stored("allow", "any", 53, "in_lxcbr0", True)
UFW = {
    "nothing yet": (
        "",
        [
            "allow in on lxcbr0 to any port 67 proto udp comment berth.containers",
            "allow in on lxcbr0 to any port 53 comment berth.containers",
            "route allow in on lxcbr0 comment berth.containers",
        ],
    ),
    "all there": (DHCP_AND_DNS + stored("route:allow", "any", "any", "in_lxcbr0", True), []),
    "the owner's denial stands": (DHCP_AND_DNS + stored("route:deny", "any", "any", "in_lxcbr0"), []),
    "so does a narrower way out": (DHCP_AND_DNS + stored("route:allow", "tcp", 443, "in_lxcbr0!out_eth0"), []),
    "only our rules of a bridge that is gone go": (
        DHCP_AND_DNS
        + stored("route:allow", "any", "any", "in_lxcbr0")
        + stored("route:allow", "any", "any", "in_old!out_old", True)
        + stored("allow", "any", 53, "in_old"),
        ["route delete allow in on old out on old"],
    ),
}


@pytest.mark.parametrize(("rules", "commands"), UFW.values(), ids=UFW)
def test_ufw(rules, commands):
    assert [" ".join(step.argv[1:]) for step in plan_ufw([BRIDGE], rules)] == commands


def zone(*names):
    return "<zone>\n" + "".join(f'  <interface name="{name}"/>\n' for name in names) + '  <port port="1"/>\n</zone>\n'


WRITE, BIND = f"write {firewalld.ZONE_FILE}", "put lxcbr0 in firewalld's zone berth"
FIREWALLD = {
    "no zone yet": ({}, (), [WRITE, BIND]),
    "not loaded yet": ({firewalld.ZONE_FILE: zone("lxcbr0")}, (), [BIND]),
    "in force": ({firewalld.ZONE_FILE: zone("lxcbr0")}, ("lxcbr0",), []),
    "in a zone of the owner's": ({"trusted.xml": zone("lxcbr0")}, (), []),
    "there for now": ({}, ("lxcbr0",), []),
    "a bridge is gone": (
        {firewalld.ZONE_FILE: zone("lxcbr0", "old")},
        ("lxcbr0", "old"),
        [WRITE, "take old out of firewalld's zone berth"],
    ),
}


@pytest.mark.parametrize(("zones", "bound", "actions"), FIREWALLD.values(), ids=FIREWALLD)
def test_firewalld(zones, bound, actions):
    chains = [Chain("nft", "inet firewalld", "zones", rules=[Rule("1", "jump", True, links=bound)])]
    assert [step.summary for step in firewalld.plan_firewalld([BRIDGE], zones, chains)] == actions


@pytest.mark.parametrize("chain", ["INPUT_ZONES", "INPUT_POLICIES", "INPUT_dispatch"])
def test_firewalld_is_recognised_with_the_iptables_backend(chain):
    saved = f"*filter\n:{chain} - [0:0]\n:IN_berth - [0:0]\n-A {chain} -i lxcbr0 -j IN_berth\nCOMMIT\n"
    chains = firewalld.firewalld_chains(parse_rulesets(saved, None))
    assert list(firewalld.plan_firewalld([BRIDGE], {firewalld.ZONE_FILE: zone("lxcbr0")}, chains)) == []


@pytest.mark.parametrize(
    ("tool", "table", "names", "codes"),
    [
        ("nft", "inet firewalld", "filter_FORWARD filter_FORWARD_dnat", ["port_blocked"]),
        ("nft", "inet firewalld", "filter_FORWARD", []),
        ("iptables", "filter", "INPUT_POLICIES FORWARD_dnat", ["port_blocked"]),
        ("iptables", "filter", "FORWARD_dnat", []),
    ],
)
def test_strict_forward_ports_block_a_published_port(tool, table, names, codes):
    rulesets = Rulesets(tool, [Chain(tool, table, name) for name in names.split()])
    rules = HostRules(rulesets, Interfaces(["eth0"], ["192.0.2.1"], ()), None)
    users = PortUsers((), rules, strict_firewalld=firewalld.has_strict_forward_ports(rulesets))
    assert [each.code for each in users.findings("web", [parse_port("8080:80")])] == codes


def test_what_the_owner_added_to_our_zone_stays():
    assert '<port port="1"/>' in next(firewalld.plan_firewalld([BRIDGE], {firewalld.ZONE_FILE: zone()}, [])).after


def test_what_a_reload_would_change():
    running = "public (active)\n  interfaces: eth0\n  ports: 1/tcp\n\nhome\n  ports: 2/tcp\n\ndocker\n  ports:\n"
    permanent = "public\n  interfaces:\n  ports: 1/tcp\n\nhome\n  ports:\n\nberth\n  ports:\n"
    assert firewalld.changed_by_reload(running, permanent) == ["home"]


@pytest.mark.parametrize(
    ("nft_does", "said"),
    [("echo refused >&2; exit 1", "could not list the rules: refused"), ("echo {", "could not parse")],
)
def test_rules_that_cannot_be_read_do_not_pass_for_none(tmp_path, monkeypatch, nft_does, said):
    for name, line in {"nft": nft_does, "iptables-save": ":"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BerthError, match=said):
        read_rulesets()
