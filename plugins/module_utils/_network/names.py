"""The containers' names, as hosts files for each bridge's dnsmasq and for the host. Pure."""

from __future__ import annotations

import re
from typing import Sequence

from .._host.stored import header_format
from .members import Member
from .settings import Bridge

HOSTS = "/etc/hosts"
# Each line is marked, and not a block's two ends: no edit by hand can then make the owner's lines pass for ours.
_MARK = "# berth.containers, format "
_OURS = re.compile(rf"^[0-9.]+[ \t]+\S+[ \t]+({re.escape(_MARK)}[0-9]+)[ \t]*\r?(?:\n|\Z)", re.MULTILINE)


def served_on(bridge: Bridge, bridges: Sequence[Bridge], members: Sequence[Member]) -> str:
    """The hosts file of a bridge's dnsmasq. An isolated one knows only its own members."""
    others = [other for other in bridges if bridge.nat and other != bridge]
    lines = []
    for member, home, address in _homes([bridge, *others], members):
        names = [f"{member.name}.{home.domain}"] if home.domain else []
        if "." not in member.name:  # or a container could stand in for a name of the outside
            names.append(member.name)
        if names:
            lines.append(f"{address} {' '.join(names)}\n")
    return "".join(lines)


def with_names(hosts: str, bridges: Sequence[Bridge], members: Sequence[Member]) -> str:
    """The host's own file, with a line of NAME.DOMAIN for each member of these bridges."""
    header_format("\n".join(_OURS.findall(hosts)), _MARK, path=HOSTS, newest=1)
    end = "\r\n" if "\r\n" in hosts else "\n"
    homes = _homes([bridge for bridge in bridges if bridge.domain], members)
    lines = "".join(f"{address} {member.name}.{home.domain} {_MARK}1{end}" for member, home, address in homes)
    first = _OURS.search(hosts)
    if first:
        return hosts[: first.start()] + lines + _OURS.sub("", hosts[first.start() :])
    return hosts + end + lines if lines and hosts and not hosts.endswith("\n") else hosts + lines


def _homes(bridges: Sequence[Bridge], members: Sequence[Member]) -> list[tuple[Member, Bridge, str]]:
    """Each member with its address in each domain: the one on the first of that domain's bridges."""
    homes = []
    for member in (member for member in members if re.fullmatch(r"\w[\w.-]*", member.name, re.ASCII)):
        domains = set()
        for bridge in bridges:
            address = member.address_on(bridge)
            if address and bridge.domain not in domains:
                domains.add(bridge.domain)
                homes.append((member, bridge, address))
    return homes
