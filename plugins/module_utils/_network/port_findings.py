"""Finds what keeps a port from its clients: a program that listens on it, another NAT rule, or the firewall."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, Iterator, Sequence

from .._host.findings import Finding
from .exposure import OPEN, HostRules
from .firewalld import has_strict_forward_ports
from .host_rules import read_host_rules
from .ports import Port, listeners
from .rulesets import read_rulesets
from .settings import read_network


class PortUsers:
    """Everything but the collection that has a say in the host's ports."""

    def __init__(self, listening: Iterable[Port], rules: HostRules, *, strict_firewalld: bool = False) -> None:
        self._rules, self._strict_firewalld = rules, strict_firewalld
        self._listening: dict[int, list[Port]] = defaultdict(list)
        for listener in listening:
            self._listening[listener.outer.start].append(listener)

    def findings(self, container: str, ports: Sequence[Port]) -> Iterator[Finding]:
        for port in ports:
            listening = (each for number in port.outer for each in self._listening.get(number, ()))
            if listener := next(filter(port.overlaps, listening), None):
                where = f"{listener.address or '0.0.0.0'}:{listener.outer[0]}"
                reason = f"the port {port} is in use by a program on the host, on {where}"
                fix = "see 'ss -tulpn', and give the program or the container another port"
                yield Finding("port_conflict", container, reason, fix)
            if chain := self._rules.translator_of(port):
                where = f"the chain {chain.name} of the {chain.tool} table {chain.table}"
                reason = f"the port {port} is in use by a NAT rule of another program, in {where}"
                yield Finding("port_conflict", container, reason, "remove the rule, or choose another port")
            if self._strict_firewalld:
                reason = f"firewalld rejects connections to the port {port}, as it runs with StrictForwardPorts=yes"
                fix = "set StrictForwardPorts=no in /etc/firewalld/firewalld.conf, and reload firewalld"
                yield Finding("port_blocked", container, reason, fix)
            elif part := self._rules.closed_part(port):
                reason = f"a rule of the host's firewall names the port {part}, and lets no outside client reach it"
                fix = (
                    f'name the clients, as in {{port: "{port}", allow_from: [192.0.2.0/24]}}, allow the port in the '
                    "firewall, or publish the port on 127.0.0.1"
                )
                yield Finding("port_blocked", container, reason, fix)

    def narrowed(self, ports: Sequence[Port]) -> Iterator[Port]:
        """The ports that the firewall keeps some client from."""
        plain = (port for port in ports if not port.allow_from)
        return (port for port in plain if any(gates != OPEN for _part, gates in self._rules.gates(port)))


def read_port_users() -> PortUsers:
    rulesets = read_rulesets()
    rules = read_host_rules(rulesets, read_network()[1])
    return PortUsers(listeners(), rules, strict_firewalld=has_strict_forward_ports(rulesets))
