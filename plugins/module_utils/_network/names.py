"""Builds the hosts files with the containers' DNS names, for each bridge's dnsmasq and for the host. Pure."""

from __future__ import annotations

import re
from typing import Sequence

from .._host.stored import header_format
from .members import Member
from .settings import Bridge

HOSTS = "/etc/hosts"
# Every line is marked, not only the ends of a block, so no manual edit can make other lines look like ours.
_MARK = "# berth.containers, format "
_OURS = re.compile(rf"^[0-9.]+[ \t]+\S+[ \t]+({re.escape(_MARK)}[0-9]+)[ \t]*\r?(?:\n|\Z)", re.MULTILINE)


def served_on(bridge: Bridge, bridges: Sequence[Bridge], members: Sequence[Member]) -> str:
    """The hosts file for a bridge's dnsmasq. An isolated bridge gets only the names of its own containers."""
    others = [other for other in bridges if bridge.nat and other != bridge]
    lines = []
    for member, home, address in _dns_entries([bridge, *others], members):
        names = [f"{member.name}.{home.domain}"] if home.domain else []
        if "." not in member.name:  # otherwise a container could shadow an external DNS name
            names.append(member.name)
        if names:
            lines.append(f"{address} {' '.join(names)}\n")
    return "".join(lines)


def with_names(hosts: str, bridges: Sequence[Bridge], members: Sequence[Member]) -> str:
    """The text of /etc/hosts, with a NAME.DOMAIN line for each container on these bridges."""
    header_format("\n".join(_OURS.findall(hosts)), _MARK, path=HOSTS, newest=1)
    end = "\r\n" if "\r\n" in hosts else "\n"
    entries = _dns_entries([bridge for bridge in bridges if bridge.domain], members)
    lines = "".join(f"{address} {member.name}.{home.domain} {_MARK}1{end}" for member, home, address in entries)
    first = _OURS.search(hosts)
    if first:
        return hosts[: first.start()] + lines + _OURS.sub("", hosts[first.start() :])
    return hosts + end + lines if lines and hosts and not hosts.endswith("\n") else hosts + lines


def _dns_entries(bridges: Sequence[Bridge], members: Sequence[Member]) -> list[tuple[Member, Bridge, str]]:
    """Each container with one address per domain: its address on the first bridge of that domain."""
    entries = []
    for member in (member for member in members if re.fullmatch(r"\w[\w.-]*", member.name, re.ASCII)):
        domains = set()
        for bridge in bridges:
            address = member.address_on(bridge)
            if address and bridge.domain not in domains:
                domains.add(bridge.domain)
                entries.append((member, bridge, address))
    return entries
