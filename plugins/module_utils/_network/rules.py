"""The collection's rules for NAT, isolation and published ports: a table in nft, or tagged rules in iptables. Pure."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from .._host.errors import BerthError
from .accept_rules import OWN_TABLE
from .exposure import OPEN, Gate
from .filters import LOOPBACK_REPLY
from .members import Member
from .ports import Port, span
from .rulesets import IPTABLES, NFT, Rulesets, RuleText, load_step
from .settings import Bridge
from .spans import EVERYTHING, address_ranges
from .steps import Command

# Each of our chains in nft, and where its rules go in iptables.
_CHAINS = {
    "guard": ("type filter hook prerouting priority -150", "mangle", "PREROUTING"),
    "input": ("type filter hook input priority -150", "mangle", "INPUT"),
    "forward": ("type filter hook forward priority -150", "mangle", "FORWARD"),
    "prerouting": ("type nat hook prerouting priority -100", "nat", "PREROUTING"),
    "output": ("type nat hook output priority -100", "nat", "OUTPUT"),
    "postrouting": ("type nat hook postrouting priority 100", "nat", "POSTROUTING"),
}
_LOOPBACK = "127.0.0.0/8"
_LOCAL = RuleText("fib daddr type local", "-m addrtype --dst-type LOCAL")


class OwnRule(NamedTuple):
    chain: str
    syntax: RuleText


class Publication(NamedTuple):
    port: Port
    bridge: Bridge
    address: str  # the container's
    owner: str = ""  # the container's real directory
    gates: tuple[Gate, ...] = OPEN  # the clients outside the host


def publications(bridges: Sequence[Bridge], members: Sequence[Member]) -> Iterator[Publication]:
    """Maps each port to the container's address on its first bridge. An isolated bridge gets only loopback ports."""
    for member in (member for member in members if member.ports):
        homes = [(bridge, member.address_on(bridge)) for bridge in sorted(bridges, key=lambda each: not each.nat)]
        bridge, address = next(((bridge, address) for bridge, address in homes if address), (None, ""))
        if bridge:
            ports = (port for port in member.ports if bridge.nat or port.on_loopback)
            yield from (Publication(port, bridge, address, member.key) for port in ports)


def own_rules(bridges: Sequence[Bridge], published: Sequence[Publication], *, nat_for_lxc_net: bool) -> list[OwnRule]:
    """With `nat_for_lxc_net`, lxc-net's bridge gets NAT here too, as lxc-net's rule is lost in a flush."""
    rules: list[OwnRule] = []
    for bridge in bridges:
        if not bridge.nat:
            rules += _isolation(bridge)
        elif nat_for_lxc_net or not bridge.of_lxc_net:
            subnet, name = bridge.address.network, bridge.name
            rules.append(_masquerade(f'ip saddr {subnet} oifname != "{name}"', f"-s {subnet} ! -o {name}"))
        if any(each.bridge == bridge for each in published):
            rules += _local_clients(bridge)
    return [*rules, *(rule for each in published for rule in _forwarding(each))]


def plan_own_rules(rules: Sequence[OwnRule], rulesets: Rulesets) -> Iterator[Command]:
    """Replaces our rules atomically, if any is missing or obsolete."""
    if rules and not rulesets.tool:
        raise BerthError("NAT and published ports need nft or iptables, and this host has neither")
    # iptables commits each table by itself. With nat first, ports that it refuses leave both tables unchanged.
    for tool, tables in ((NFT, (OWN_TABLE,)), (IPTABLES, ("nat", "mangle"))):
        wanted = rules if tool == rulesets.tool else []
        chains = [chain for chain in rulesets.chains if chain.tool == tool and chain.table in tables]
        present = [(chain, rule) for chain in chains for rule in chain.rules if rule.tag]
        if sorted(rule.tag for _chain, rule in present) == sorted(rule.syntax.tag for rule in wanted):
            continue
        if tool == NFT:
            lines = [f"add table {OWN_TABLE}", f"delete table {OWN_TABLE}", f"add table {OWN_TABLE}"]
            for name in dict.fromkeys(rule.chain for rule in wanted):
                lines.append(f"add chain {OWN_TABLE} {name} {{ {_CHAINS[name][0]}; }}")
            lines += [f"add rule {OWN_TABLE} {rule.chain} {rule.syntax.text(NFT)}" for rule in wanted]
        else:
            lines = []
            for table in tables:
                old = [f"-D {chain.name} {rule.reference}" for chain, rule in present if chain.table == table]
                placed = [(*_CHAINS[rule.chain][1:], rule.syntax.text(IPTABLES)) for rule in wanted]
                lines += [f"*{table}", *old, *(f"-A {at} {text}" for of, at, text in placed if of == table), "COMMIT"]
        yield load_step(tool, f"load the rules for NAT and published ports into {tool}", lines)


def is_guarded(bridge: str, rulesets: Rulesets) -> bool:
    """Whether the rules that block this bridge from the host's loopback addresses are loaded."""
    loaded = {rule.tag for chain in rulesets.chains for rule in chain.rules}
    return all(rule.syntax.tag in loaded for rule in _guard(bridge))


def _masquerade(nft: str, iptables: str) -> OwnRule:
    return OwnRule("postrouting", RuleText(f"{nft} masquerade", f"{iptables} -j MASQUERADE"))


def _drop(chain: str, nft: str, iptables: str) -> OwnRule:
    return OwnRule(chain, RuleText(f"{nft} drop", f"{iptables} -j DROP"))


def _isolation(bridge: Bridge) -> Iterator[OwnRule]:
    subnet, name = bridge.address.network, bridge.name
    yield _drop("forward", f'iifname "{name}" oifname != "{name}"', f"-i {name} ! -o {name}")
    yield _drop("forward", f'oifname "{name}" iifname != "{name}"', f"-o {name} ! -i {name}")
    # Otherwise another bridge's dnsmasq, on another address of the host, would forward DNS queries to the outside.
    yield _drop(
        "input",
        f'iifname "{name}" ip daddr != {subnet} {_LOCAL.nft} ct direction original',
        f"-i {name} ! -d {subnet} {_LOCAL.iptables} -m conntrack --ctdir ORIGINAL",
    )


def _local_clients(bridge: Bridge) -> Iterator[OwnRule]:
    """Routes replies back through the host, for clients on the same bridge and on 127.0.0.1."""
    subnet, name = bridge.address.network, bridge.name
    yield _masquerade(
        f"ip saddr {subnet} ip daddr {subnet} ct status dnat", f"-s {subnet} -d {subnet} -m conntrack --ctstate DNAT"
    )
    yield _masquerade(f'ip saddr {_LOOPBACK} oifname "{name}"', f"-s {_LOOPBACK} -o {name}")
    yield from _guard(name)


def _guard(name: str) -> Iterator[OwnRule]:
    """A client on 127.0.0.1 needs route_localnet. These rules keep it from exposing loopback services to containers."""
    yield _drop("guard", f'iifname "{name}" ip daddr {_LOOPBACK}', f"-i {name} -d {_LOOPBACK}")
    yield _drop("guard", f'iifname "{name}" ip saddr {_LOOPBACK}', f"-i {name} -s {_LOOPBACK}")
    mark = RuleText(
        f'iifname "{name}" ct direction reply ct original ip saddr {_LOOPBACK} meta mark set {LOOPBACK_REPLY}',
        f"-i {name} -m conntrack --ctdir REPLY --ctorigsrc {_LOOPBACK} -j MARK --set-mark {LOOPBACK_REPLY}",
    )
    yield OwnRule("guard", mark)


def _forwarding(published: Publication) -> Iterator[OwnRule]:
    port, address = published.port, published.address
    if port.address:
        from_host = from_outside = RuleText(f"ip daddr {port.address}", f"-d {port.address}")
    else:
        from_host = _LOCAL
        from_outside = RuleText(f"ip daddr != {_LOOPBACK} {_LOCAL.nft}", f"! -d {_LOOPBACK} {_LOCAL.iptables}")
    if port.outer == port.inner:
        targets = [(port.outer, address)]
    else:
        targets = [(range(outer, outer + 1), f"{address}:{inner}") for outer, inner in zip(port.outer, port.inner)]
    entrances = [("output", from_host, Gate())]
    for gate in () if port.on_loopback else published.gates:
        to = RuleText(f"ip daddr {gate.address}", f"-d {gate.address}") if gate.address else from_outside
        entrances.append(("prerouting", to, gate))
    for chain, to, gate in entrances:
        clients = _clients(gate)
        for numbers, target in targets:
            nft = f"{port.protocol} dport {span(numbers)} {to.nft}{clients.nft} dnat to {target}"
            iptables = f"-p {port.protocol} --dport {span(numbers, ':')} {to.iptables}{clients.iptables}"
            yield OwnRule(chain, RuleText(nft, f"{iptables} -j DNAT --to {target}"))


def _clients(gate: Gate) -> RuleText:
    """The conditions on a gate's clients. For iptables, a gate must have a single range of sources."""
    nft, iptables = (f' iifname "{gate.link}"', f" -i {gate.link}") if gate.link else ("", "")
    if gate.sources == EVERYTHING:
        return RuleText(nft, iptables)
    ranges = ", ".join(address_ranges(gate.sources))
    return RuleText(f"{nft} ip saddr {{ {ranges} }}", f"{iptables} -m iprange --src-range {ranges}")
