"""Closes the bridges with NAT to connections from outside, over IPv4 and IPv6, except for published ports.

A drop holds whatever another table accepts, so the rules have a table of their own in nft. In iptables they have a
chain in the table mangle, which comes before the accept rules that lxc-net puts first in the table filter.
"""

from __future__ import annotations

import hashlib
import re
from typing import Iterator, Mapping, Sequence

from .._host.commands import output_of, which
from .._host.errors import BerthError
from .._host.paths import exists
from .rulesets import IPTABLES, NFT, Rulesets, RuleText, load_step
from .settings import Bridge
from .steps import Command

TABLE, CHAIN = "inet berth", "berth-closed"
IP6TABLES = "ip6tables"
_COMMENT = "berth.containers-closed-1-"  # the format, and then a digest of the chain
_PASSING = (
    RuleText("ct direction reply accept", "-m conntrack --ctdir REPLY -j RETURN"),
    RuleText("ct status dnat accept", "-m conntrack --ctstate DNAT -j RETURN"),
    RuleText("ct state related accept", "-m conntrack --ctstate RELATED -j RETURN"),
    RuleText("ct status expected accept", "-m conntrack --ctstatus EXPECTED -j RETURN"),
)


def closing_rules(bridges: Sequence[Bridge]) -> list[RuleText]:
    closed = [bridge.name for bridge in bridges if bridge.nat and bridge.routed is False]
    inside = [bridge.name for bridge in bridges if bridge.nat]
    if not closed:
        return []
    return [
        *_PASSING,
        *(RuleText(f'iifname "{name}" accept', f"-i {name} -j RETURN") for name in inside),
        *(RuleText(f'oifname "{name}" drop', f"-o {name} -j DROP") for name in closed),
    ]


def read_chains(rulesets: Rulesets) -> dict[str, list[str]]:
    """For iptables and ip6tables, our chain's rules and the jumps to the chain, as `CHAIN ARGUMENTS`."""
    in_mangle = [chain for chain in rulesets.chains if (chain.tool, chain.table) == (IPTABLES, "mangle")]
    ours = [f"{chain.name} {rule.reference}" for chain in in_mangle for rule in chain.rules]
    found = {IPTABLES: [line for line in ours if _COMMENT in line]}
    in_use = rulesets.tool == IPTABLES or found[IPTABLES]
    if in_use and exists("/proc/sys/net/ipv6") and which("ip6tables-save"):
        found[IP6TABLES] = re.findall(rf"^-A (.*{re.escape(_COMMENT)}.*)", output_of(["ip6tables-save"]), re.MULTILINE)
    return found


def plan_closing(
    bridges: Sequence[Bridge], rulesets: Rulesets, chains: Mapping[str, Sequence[str]]
) -> Iterator[Command]:
    """Replaces the rules atomically, if any is missing or obsolete. Pure."""
    rules = closing_rules(bridges)
    if rules and not rulesets.tool:
        raise BerthError("closing a bridge needs nft or iptables, and this host has neither")
    if rulesets.tool == NFT:
        present = [rule.tag for chain in rulesets.chains if chain.table == TABLE for rule in chain.rules]
        if present != [rule.tag for rule in rules]:
            yield load_step(NFT, _summary(NFT), _nft(rules))
    for tool, lines in chains.items():
        wanted = rules if rulesets.tool == IPTABLES else []
        comment = _COMMENT + hashlib.sha256(repr(wanted).encode()).hexdigest()[:10]
        if len(lines) != len(wanted) + bool(wanted) or not all(comment in line for line in lines):
            script = "\n".join(["*mangle", *_iptables(wanted, lines, comment), "COMMIT", ""])
            yield Command(_summary(tool), (f"{tool}-restore", "--wait", "--noflush"), script)


def _summary(tool: str) -> str:
    return f"load the rules that close the bridges into {tool}"


def _nft(rules: Sequence[RuleText]) -> list[str]:
    lines = [f"add table {TABLE}", f"delete table {TABLE}"]
    if rules:
        lines += [f"add table {TABLE}", f"add chain {TABLE} closed {{ type filter hook forward priority -150; }}"]
    return [*lines, *(f"add rule {TABLE} closed {rule.text(NFT)}" for rule in rules)]


def _iptables(rules: Sequence[RuleText], present: Sequence[str], comment: str) -> list[str]:
    # Declaring the chain empties it.
    lines = [f":{CHAIN} - [0:0]", *(f"-D {line}" for line in present if not line.startswith(CHAIN))]
    if not rules:
        return [*lines, f"-X {CHAIN}"]
    marked = f"-m comment --comment {comment}"
    return [*lines, *(f"-A {CHAIN} {marked} {rule.iptables}" for rule in rules), f"-I FORWARD {marked} -j {CHAIN}"]
