"""Decides which clients may reach a published port, and whether another program's NAT rule has the port. Pure.

A published port's packets are forwarded, so they never meet the host's input rules. This file works out what those
rules would have done. Only a rule that names the port counts: a firewall that merely drops by default closes nothing.
Once a rule accepts the port for some clients, the whole chain decides, with its default.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Collection, Iterator, NamedTuple, Sequence

from . import spans
from .matches import ACCEPT, DNAT, DROP, GOTO, JUMP, Branch, SetReader, branches_of
from .ports import Port
from .rulesets import IPTABLES, Chain, Rulesets
from .spans import EVERYTHING, Spans

_UNICAST = spans.of_networks(["0.0.0.0-223.255.255.255"])
_BRIDGE_SERVICES = (53, 67)  # the collection's own rules accept DNS and DHCP from its bridges
_LONGEST_BLOCKLIST = 1000  # a longer list in a rule that names no port is not copied into a port's rule


class Gate(NamedTuple):
    """Some clients of a port. An empty link or address stands for any."""

    sources: Spans = EVERYTHING
    link: str = ""  # on which they arrive
    address: str = ""  # of the host, which they connect to


OPEN = (Gate(),)


class Interfaces(NamedTuple):
    links: Sequence[str]  # on which a client's packet can arrive
    addresses: Sequence[str]  # the host's, without loopback addresses
    bridges: Collection[str]  # the links of the containers


class Target(NamedTuple):
    """Where a port's packets are forwarded."""

    bridge: str
    address: str


class _Packet(NamedTuple):
    protocol: str
    number: int
    destinations: Spans
    out_link: str = ""  # set once the packet has been translated, and is being forwarded
    link: str = ""  # empty for any


class _Verdicts(NamedTuple):
    """Source addresses, by what a chain does with them."""

    dropped: Spans
    undecided: Spans


class HostRules:
    """The rules of the host's firewalls and of other programs. Each chain is parsed when it is first needed."""

    def __init__(self, rulesets: Rulesets, interfaces: Interfaces, read_set: SetReader) -> None:
        self._chains = {(chain.tool, chain.table, chain.name): chain for chain in rulesets.chains}
        self._interfaces, self._read_set = interfaces, read_set
        self._parsed: dict[tuple[str, str, str], list[Branch]] = {}
        self._named: dict[tuple[str, str, str], list[Spans]] = {}
        self._inputs = [each for each in rulesets.chains if each.hook == "input" or _is_mangle_input(each)]
        self._forwards = [each for each in rulesets.chains if each.hook == "forward"]
        self._translators = [each for each in rulesets.chains if each.translates]

    def gates(self, port: Port, target: Target | None = None) -> Iterator[tuple[Port, tuple[Gate, ...]]]:
        """Splits the port's range into parts that the rules treat alike, each with the clients that may reach it."""
        if port.allow_from or port.on_loopback:
            yield port, (Gate(spans.of_networks(port.allow_from)),) if port.allow_from else OPEN
            return
        shift = port.inner.start - port.outer.start
        cuts = self._cuts(self._inputs, port.outer)
        cuts |= {cut - shift for cut in self._cuts(self._forwards, port.inner)} if target else set()
        parts: list[tuple[int, tuple[Gate, ...]]] = []
        for first in sorted(cuts):
            gates = self._gates(port.part(first, first + 1), target)
            if not parts or parts[-1][1] != gates:
                parts.append((first, gates))
        for (first, gates), stop in zip(parts, [*(first for first, _gates in parts[1:]), port.outer.stop]):
            yield port.part(first, stop), gates

    def closed_part(self, port: Port) -> Port | None:
        """The first part of the port that the firewall leaves open to no client outside the host."""
        inside = self._interfaces.bridges
        return next((part for part, gates in self.gates(port) if all(gate.link in inside for gate in gates)), None)

    def translator_of(self, port: Port) -> Chain | None:
        """The chain with another program's rule that forwards or redirects the port."""
        addresses = spans.of_networks([port.address] if port.address else ["127.0.0.1", *self._interfaces.addresses])
        for number in sorted(self._cuts(self._translators, port.outer)):
            for base in self._translators:
                for chain, path in self._paths(base, _Packet(port.protocol, number, addresses)):
                    takes_address = path[-1].destinations != EVERYTHING and not any(each.uncertain for each in path)
                    if path[-1].action == DNAT and (_names_port(path) or takes_address):
                        return chain
        return None

    def _gates(self, port: Port, target: Target | None) -> tuple[Gate, ...]:
        """For a single port number."""
        wanted = spans.of_networks([port.address]) if port.address else _UNICAST
        arriving = _Packet(port.protocol, port.outer.start, wanted)
        judges = [(base, arriving) for base in self._inputs if self._is_named(base, arriving.number)]
        if target:
            # A forward rule's drop needs no help. After an accept for some clients, our own rule would admit the rest.
            passing = _Packet(port.protocol, port.inner.start, spans.of_networks([target.address]), target.bridge)
            named = (base for base in self._forwards if self._is_named(base, passing.number))
            judges += [(base, passing) for base in named if self._grants(base, passing)]
        if not judges:
            return OPEN
        granting = [self._grants(base, packet) for base, packet in judges]
        allowed: dict[str, dict[str, Spans]] = defaultdict(dict)
        for link in self._interfaces.links:
            for address in [port.address] if port.address else self._interfaces.addresses:
                sources = EVERYTHING
                for (base, packet), grants in zip(judges, granting):
                    asked = packet.destinations if packet.out_link else spans.of_networks([address])
                    # Containers reach each other's addresses anyway, so no default closes a port to them.
                    whole = grants and link not in self._interfaces.bridges
                    dropped = self._dropped(base, packet._replace(link=link, destinations=asked), whole=whole)
                    sources = spans.without(sources, dropped)
                allowed[link][address] = sources
        return _fewest_gates(allowed)

    def _grants(self, base: Chain, packet: _Packet) -> bool:
        """Whether a rule that names the port accepts it for anybody, even on a link that is missing at the moment."""
        ignored = self._interfaces.bridges if packet.out_link or packet.number in _BRIDGE_SERVICES else ()
        return any(
            path[-1].action == ACCEPT and _names_port(path) and not any(_is_only_for(each, ignored) for each in path)
            for _chain, path in self._paths(base, packet)
        )

    def _dropped(self, base: Chain, packet: _Packet, *, whole: bool) -> Spans:
        """The clients that a base chain drops: by any rule or its policy if `whole`, else by rules naming the port."""
        verdicts = self._walk(base, packet, EVERYTHING, (), whole=whole)
        return spans.union((*verdicts.dropped, *(verdicts.undecided if whole and base.drops else ())))

    def _walk(
        self, chain: Chain, packet: _Packet, clients: Spans, via: tuple[Branch, ...], *, whole: bool
    ) -> _Verdicts:
        """A condition that is not understood lets nobody in, and keeps everybody out if the rule names the port."""
        dropped: Spans = ()
        returned: Spans = ()
        for branch in self._branches(chain):
            if not (_may_match(branch, packet) and (matched := spans.intersection(clients, branch.sources))):
                continue
            path = (*via, branch)
            certain, named = not any(each.uncertain for each in path), _names_port(path)
            if branch.action == DROP:
                if not (named or (whole and certain and len(branch.sources) <= _LONGEST_BLOCKLIST)):
                    continue
                dropped += matched
            elif branch.action in (JUMP, GOTO):
                inner = self._walk(self._target(chain, branch), packet, matched, path, whole=whole)
                dropped += inner.dropped
                if branch.action == GOTO and certain:
                    returned += inner.undecided
                else:
                    matched = spans.without(matched, inner.undecided)
            elif not certain:
                continue
            elif branch.action != ACCEPT:
                returned += matched
            clients = spans.without(clients, matched)
        return _Verdicts(spans.union(dropped), spans.union((*clients, *returned)))

    def _paths(
        self, chain: Chain, packet: _Packet, via: tuple[Branch, ...] = ()
    ) -> Iterator[tuple[Chain, tuple[Branch, ...]]]:
        """Each rule that the packet could match, in its chain, after the jumps that lead there."""
        for branch in self._branches(chain):
            if _may_match(branch, packet):
                yield chain, (*via, branch)
                if branch.action in (JUMP, GOTO):
                    yield from self._paths(self._target(chain, branch), packet, (*via, branch))

    def _cuts(self, bases: Sequence[Chain], numbers: range) -> set[int]:
        """The first number, and each number at which the ports of a rule begin or end."""
        named = (ports for base in bases for ports in self._named_ports(base)) if len(numbers) > 1 else ()
        edges = (edge for ports in named for first, last in ports for edge in (first, last + 1))
        return {numbers.start, *(edge for edge in edges if edge in numbers)}

    def _is_named(self, base: Chain, number: int) -> bool:
        return any(spans.holds(ports, number) for ports in self._named_ports(base))

    def _named_ports(self, chain: Chain) -> list[Spans]:
        """The ports of each rule in the chain, and in the chains that it jumps to. The kernel allows no loop."""
        key = chain.tool, chain.table, chain.name
        if key not in self._named:
            branches = self._branches(chain)
            below = (self._named_ports(self._target(chain, each)) for each in branches if each.action in (JUMP, GOTO))
            own = (branch.ports for branch in branches if branch.ports)
            self._named[key] = list({*own, *(ports for named in below for ports in named)})
        return self._named[key]

    def _branches(self, chain: Chain) -> list[Branch]:
        key = chain.tool, chain.table, chain.name
        if key not in self._parsed:
            foreign = (rule for rule in chain.rules if not rule.tag)
            self._parsed[key] = [branch for rule in foreign for branch in branches_of(rule, chain, self._read_set)]
        return self._parsed[key]

    def _target(self, chain: Chain, branch: Branch) -> Chain:
        return self._chains.get((chain.tool, chain.table, branch.target), Chain(chain.tool, chain.table, branch.target))


def _is_mangle_input(chain: Chain) -> bool:
    return (chain.tool, chain.name) == (IPTABLES, "INPUT") and chain.table.startswith("mangle")


def _names_port(path: Sequence[Branch]) -> bool:
    return any(branch.ports is not None for branch in path)


def _is_only_for(branch: Branch, links: Collection[str]) -> bool:
    return any(each.field == "link" and not each.negated and set(each.globs) <= set(links) for each in branch.words)


def _may_match(branch: Branch, packet: _Packet) -> bool:
    """Whether the packet meets every condition that is understood, apart from its source address."""
    return (
        (branch.ports is None or spans.holds(branch.ports, packet.number))
        and branch.admits("protocol", packet.protocol)
        and branch.admits("state", "new", "dnat" if packet.out_link else "new")
        and branch.admits("out_link", packet.out_link)
        and (not packet.link or branch.admits("link", packet.link))
        and (branch.destinations == EVERYTHING or bool(spans.intersection(branch.destinations, packet.destinations)))
    )


def _fewest_gates(allowed: dict[str, dict[str, Spans]]) -> tuple[Gate, ...]:
    """Names a link or an address only where it makes a difference. `allowed` has the clients by link and address."""
    gates = []
    for link, by_address in allowed.items():
        if len(set(by_address.values())) == 1:
            gates.append(Gate(next(iter(by_address.values())), link))
        else:
            gates += [Gate(sources, link, address) for address, sources in by_address.items()]
    anywhere = {gate._replace(link="") for gate in gates}
    if len(gates) == len(anywhere) * len(allowed):
        gates = sorted(anywhere)
    return tuple(gate for gate in gates if gate.sources)
