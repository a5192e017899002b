"""The containers' names, as hosts files for each bridge's dnsmasq and for the host. Pure."""

from __future__ import annotations

import re
from typing import Sequence

from .._host.stored import header_format
from .members import Member
from .settings import Bridge

HOSTS = "/etc/hosts"
_HEADER = "# BEGIN berth.containers, format "
_END = "# END berth.containers\n"
_BLOCK = re.compile(rf"^{re.escape(_HEADER)}.*?^{re.escape(_END[:-1])}\r?\n?", re.MULTILINE | re.DOTALL)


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
    """The host's own file, with a block of NAME.DOMAIN for the members of these bridges."""
    header_format(hosts, _HEADER, path=HOSTS, newest=1)
    homes = _homes([bridge for bridge in bridges if bridge.domain], members)
    lines = "".join(f"{address} {member.name}.{home.domain}\n" for member, home, address in homes)
    block = f"{_HEADER}1: the running LXC containers\n{lines}{_END}" if lines else ""
    if _BLOCK.search(hosts):
        return _BLOCK.sub(lambda _found: block, hosts, count=1)
    return f"{hosts}\n{block}" if block and hosts and not hosts.endswith("\n") else hosts + block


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
