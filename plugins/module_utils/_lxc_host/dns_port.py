"""Finds another DNS server that would keep a bridge's dnsmasq from starting."""

from __future__ import annotations

import re

from .._host.commands import run, which
from .._host.errors import BerthError
from .model import Facts


def read_dns_servers() -> tuple[str, ...]:
    return parse_dns_servers(run(["ss", "-Hlntup", "sport = :53"]).stdout if which("ss") else "")


def parse_dns_servers(listing: str) -> tuple[str, ...]:
    """The programs that hold port 53 on all IPv4 addresses. ss shows a socket that is only for IPv6 as [::]."""
    holders = re.findall(r"""^(?:\S+ +){4}(?:0\.0\.0\.0|\*):53 +\S+ *(?:users:\(\("(.*?)",pid=(\d+))?""", listing, re.M)
    return tuple(dict.fromkeys(f"{name} (pid {pid})" if pid else "another program" for name, pid in holders))


def refuse_taken_port(bridge: str, facts: Facts) -> None:
    if facts.dns_servers:
        raise BerthError(
            f"{' and '.join(facts.dns_servers)} listens on port 53 of all addresses, so the DNS server of {bridge} "
            "cannot start; bind that program to the addresses that it serves (for dnsmasq: bind-dynamic and "
            f"except-interface={bridge})"
        )
