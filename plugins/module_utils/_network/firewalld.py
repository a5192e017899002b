"""Allows the bridges' traffic in firewalld, through a dedicated zone."""

from __future__ import annotations

import re
from functools import partial
from typing import Iterator, Mapping, Sequence

from .._host.commands import output_of, run
from .._host.errors import BerthError
from .._host.files import list_directory, read_text
from .._host.stored import header_format
from .accept_rules import FIREWALLD_TABLE
from .rulesets import Chain, Rulesets
from .settings import Bridge
from .steps import Call, Command, Step, Write

ZONE_FILE = "/etc/firewalld/zones/berth.xml"
_HEADER = "  <description>Written by berth.containers, format "
# The target accepts forwarded traffic. The last rule applies only to the host, and keeps its other ports closed.
_ZONE = f"""\
<?xml version="1.0" encoding="utf-8"?>
<zone target="ACCEPT">
  <short>berth</short>
{_HEADER}1: LXC containers reach DHCP, DNS and the outside.</description>
  <service name="dhcp"/>
  <service name="dns"/>
  <protocol value="icmp"/>
  <protocol value="ipv6-icmp"/>
  <rule priority="32767">
    <reject/>
  </rule>
</zone>
"""
_INTERFACE = re.compile(r"""[ \t]*<interface name=["']([^"']+)["'] */>\n?""")
_NO_SUCH_ZONE = 112
# The iptables chain that sorts interfaces into zones: in firewalld 1, from 2.0, and in later releases.
_ZONE_CHAINS = ("INPUT_ZONES", "INPUT_POLICIES", "INPUT_dispatch")
_STRICT_CHAINS = ("filter_FORWARD_dnat", "FORWARD_dnat")  # of the backends nftables and iptables


def firewalld_chains(rulesets: Rulesets) -> list[Chain]:
    """The chains of a running firewalld, with either backend."""
    return [chain for chain in rulesets.chains if chain.table == FIREWALLD_TABLE or chain.name in _ZONE_CHAINS]


def has_strict_forward_ports(rulesets: Rulesets) -> bool:
    """Whether firewalld rejects every connection that another program's DNAT rule has translated."""
    tables = {(chain.tool, chain.table) for chain in firewalld_chains(rulesets)}
    return any(chain.name in _STRICT_CHAINS and (chain.tool, chain.table) in tables for chain in rulesets.chains)


def read_zones() -> dict[str, str]:
    paths = (f"/etc/firewalld/zones/{name}" for name in list_directory("/etc/firewalld/zones"))
    return {path: read_text(path) or "" for path in paths if path.endswith(".xml")}


def plan_firewalld(bridges: Sequence[Bridge], zones: Mapping[str, str], chains: Sequence[Chain]) -> Iterator[Step]:
    """A bridge that the administrator put in another zone stays there, and their additions to our zone are kept."""
    before = zones.get(ZONE_FILE, "")
    header_format(before, _HEADER, path=ZONE_FILE, newest=1)
    listed = _INTERFACE.findall(before)
    bound = {link for chain in chains for rule in chain.rules for link in rule.links}
    in_other_zones = {name for path, text in zones.items() if path != ZONE_FILE for name in _INTERFACE.findall(text)}
    names = [bridge.name for bridge in bridges if bridge.name not in in_other_zones | (bound - set(listed))]
    if set(names) != set(listed):
        lines = "".join(f'  <interface name="{name}"/>\n' for name in names)
        yield Write(ZONE_FILE, before, _INTERFACE.sub("", before or _ZONE).replace("</zone>", f"{lines}</zone>"))
    for name in sorted(bound.intersection(listed) - set(names) - in_other_zones):
        argv = ("firewall-cmd", "--zone=berth", f"--remove-interface={name}")
        yield Command(f"take {name} out of firewalld's zone berth", argv)
    yield from (
        Call(f"put {name} in firewalld's zone berth", partial(_bind, name)) for name in names if name not in bound
    )


def changed_by_reload(running: str, permanent: str) -> list[str]:
    """The zones or policies that a reload would change, given firewall-cmd's running and permanent listings."""
    now, then = _sections(running), _sections(permanent)
    return [name for name in now if then.get(name, now[name]) != now[name]]


def _sections(listing: str) -> dict[str, set[str]]:
    # A reload keeps the interfaces of a zone.
    found = re.findall(r"^(\S+).*\n((?:[ \t].*\n)*)", listing, re.MULTILINE)
    return {name: set(re.sub(r"(?m)^ +interfaces:.*", "", body).split()) for name, body in found}


def _bind(bridge: str) -> None:
    """Adds a bridge to the zone in the running firewalld. If the zone is new, firewalld is reloaded."""
    done = run(["firewall-cmd", "--zone=berth", f"--add-interface={bridge}"], timeout=300)
    if done.rc == _NO_SUCH_ZONE:
        _refuse_to_lose_settings()
        output_of(["firewall-cmd", "--reload"], timeout=300)
    elif done.rc:
        raise BerthError(done.reason)


def _refuse_to_lose_settings() -> None:
    for option in ("--list-all-zones", "--list-all-policies"):
        running, permanent = (run(["firewall-cmd", *more, option], timeout=300) for more in ([], ["--permanent"]))
        names = changed_by_reload(running.stdout, permanent.stdout)
        if names:
            raise BerthError(
                f"firewalld must reload, and its running and permanent settings differ in {', '.join(names)}; "
                "run 'firewall-cmd --runtime-to-permanent' to keep the running settings, or 'firewall-cmd --reload'"
            )
