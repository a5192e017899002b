"""Adds accept rules for the bridges to rule sets that drop by default, such as Docker's. Pure.

An accept in one table cannot override a drop in another, so the rules go into the existing chain. They are inserted
just before the default drop, so that all of the administrator's rules apply first.
"""

from __future__ import annotations

import ipaddress
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Iterator, Mapping, NamedTuple, Sequence

from . import closing
from .rulesets import IPTABLES, NFT, Chain, Rule, Rulesets, RuleText, load_step
from .settings import Bridge
from .steps import Command

FIREWALLD_TABLE, OWN_TABLE = "inet firewalld", "ip berth"


class Position(NamedTuple):
    """A position in a chain: before the rule with this number, or at the end."""

    chain: Chain
    number: int


def plan_accept_rules(bridges: Sequence[Bridge], rulesets: Rulesets, *, with_ufw: bool) -> Iterator[Command]:
    """Yields at most one command per tool, which atomically replaces all our rules in the existing chains."""
    for tool in (IPTABLES, NFT):
        chains = [chain for chain in rulesets.chains if chain.tool == tool and _is_foreign(chain)]
        wanted: list[tuple[Position, list[RuleText]]] = []
        for chain in (chain for chain in chains if chain.hook):
            table = rulesets.table_of(chain)
            position = default_drop(chain, table)
            only_ports = with_ufw and "ufw-user-input" in table
            rules = [rule for bridge in bridges for rule in _accept_rules(bridge, chain, table, only_ports=only_ports)]
            if position and rules:
                wanted.append((position, rules))
        present = [(chain, rule) for chain in chains for rule in chain.rules if rule.tag]
        if len(present) != sum(len(rules) for _position, rules in wanted) or not all(
            _in_place(*each) for each in wanted
        ):
            summary = f"open the {tool} rules for {', '.join(bridge.name for bridge in bridges) or 'no bridge'}"
            yield load_step(tool, summary, _nft(present, wanted) if tool == NFT else _iptables(present, wanted))


def default_drop(chain: Chain, table: Mapping[str, Chain]) -> Position | None:
    """The position at which a base chain drops unmatched packets; None if the chain accepts them."""
    verdict, position = _default_verdict(chain, table)
    return position if verdict == "drop" or (verdict != "accept" and chain.drops) else None


def rules_reached(chain: Chain, table: Mapping[str, Chain]) -> Iterator[Rule]:
    """The rules of a chain, and of every chain that it jumps to."""
    pending, seen = [chain], {chain.name}
    while pending:
        for rule in pending.pop().rules:
            yield rule
            if rule.target in table and rule.target not in seen:
                seen.add(rule.target)
                pending.append(table[rule.target])


def admits(rule: Rule, bridge: Bridge) -> bool:
    """Whether the rule matches traffic from this bridge specifically, and accepts it or jumps to another chain."""
    by_link = any(fnmatchcase(bridge.name, link) for link in rule.links)
    return rule.action in ("accept", "jump") and (by_link or (not rule.links and names_subnet(rule, bridge)))


def names_subnet(rule: Rule, bridge: Bridge) -> bool:
    for source in rule.sources:
        with suppress(ValueError):
            if bridge.address.network.subnet_of(ipaddress.IPv4Network(source, strict=False)):
                return True
    return False


def _leads_to(rule: Rule, bridge: Bridge) -> bool:
    """Whether the rule accepts traffic to this bridge, or to an address in its subnet, specifically."""
    if rule.action not in ("accept", "jump"):
        return False
    for target in rule.toward:
        with suppress(ValueError):
            if ipaddress.IPv4Network(target, strict=False).subnet_of(bridge.address.network):
                return True
    return any(fnmatchcase(bridge.name, target) for target in rule.toward)


def _is_foreign(chain: Chain) -> bool:
    if chain.tool == IPTABLES:
        return chain.table == "filter"
    # While it reloads, and in its panic mode, firewalld has a second table.
    return chain.table not in (OWN_TABLE, closing.TABLE) and not chain.table.startswith(FIREWALLD_TABLE)


def _default_verdict(chain: Chain, table: Mapping[str, Chain]) -> tuple[str, Position]:
    """The verdict on a packet that matches no condition, and the last position at which a rule could accept it."""
    number = 0  # after the last rule that does more than log
    for index, rule in enumerate(chain.rules):
        if rule.action == "log":
            continue
        if not rule.conditional and rule.action in ("accept", "drop", "return"):
            return rule.action, Position(chain, number)
        if not rule.conditional and rule.target in table:
            verdict, inner = _default_verdict(table[rule.target], table)
            if verdict in ("accept", "drop"):
                # A rule in a chain with several callers would accept traffic for more than this hook.
                callers = sum(each.target == rule.target for other in table.values() for each in other.rules)
                return verdict, inner if inner.number and callers == 1 else Position(chain, number)
            if not inner.number:
                continue
        number = index + 1
    return "return", Position(chain, number)


def _accept_rules(bridge: Bridge, chain: Chain, table: Mapping[str, Chain], *, only_ports: bool) -> Iterator[RuleText]:
    """The rules for a bridge. With `only_ports`, only the rules for traffic to the bridge; ufw has the others."""
    name = bridge.name
    if chain.hook == "input" and not only_ports:
        for protocol, port in (("udp", 67), ("udp", 53), ("tcp", 53)):
            yield RuleText(
                f'iifname "{name}" {protocol} dport {port} accept', f"-i {name} -p {protocol} --dport {port} -j ACCEPT"
            )
    if chain.hook == "forward" and not only_ports:
        # If the administrator has forwarding rules for the bridge, they decide what it may reach.
        has_custom_rules = any(admits(rule, bridge) for rule in rules_reached(chain, table) if not rule.tag)
        if bridge.nat and not has_custom_rules:
            yield RuleText(f'iifname "{name}" accept', f"-i {name} -j ACCEPT")
        elif not has_custom_rules:
            yield RuleText(f'iifname "{name}" oifname "{name}" accept', f"-i {name} -o {name} -j ACCEPT")
        if bridge.nat:
            yield RuleText(
                f'oifname "{name}" ct state established,related accept',
                f"-o {name} -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT",
            )
    if chain.hook == "forward" and bridge.nat:
        yield RuleText(f'oifname "{name}" ct status dnat accept', f"-o {name} -m conntrack --ctstate DNAT -j ACCEPT")
        # If the administrator has rules for traffic to the bridge, they decide who may reach it.
        if bridge.routed and not any(_leads_to(rule, bridge) for rule in rules_reached(chain, table) if not rule.tag):
            yield RuleText(f'oifname "{name}" accept', f"-o {name} -j ACCEPT")


def _in_place(position: Position, rules: Sequence[RuleText]) -> bool:
    return [rule.tag for rule in position.chain.rules[: position.number]][-len(rules) :] == [rule.tag for rule in rules]


def _iptables(present: Sequence[tuple[Chain, Rule]], wanted: Sequence[tuple[Position, list[RuleText]]]) -> list[str]:
    lines = [f"-D {chain.name} {rule.reference}" for chain, rule in present]
    for (chain, number), rules in wanted:
        first = 1 + sum(not rule.tag for rule in chain.rules[:number])
        lines += [f"-I {chain.name} {at} {rule.text(IPTABLES)}" for at, rule in enumerate(rules, first)]
    return ["*filter", *lines, "COMMIT"]


def _nft(present: Sequence[tuple[Chain, Rule]], wanted: Sequence[tuple[Position, list[RuleText]]]) -> list[str]:
    lines = [f"delete rule {chain.table} {chain.name} handle {rule.reference}" for chain, rule in present]
    for (chain, number), rules in wanted:
        following = next((rule for rule in chain.rules[number:] if not rule.tag), None)
        where = f"rule {chain.table} {chain.name}"
        start = f"insert {where} position {following.reference}" if following else f"add {where}"
        lines += [f"{start} {rule.text(NFT)}" for rule in rules]
    return lines
