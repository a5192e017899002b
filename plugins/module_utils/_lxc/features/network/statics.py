"""The static addresses of a config."""

from __future__ import annotations

import json
from contextlib import suppress
from ipaddress import IPv4Interface
from typing import Collection, NamedTuple, Sequence

from ...._formats.lxc_config import LxcConfig
from .nics import Fields, field_of, interface_names, read_nics
from .options import address_of


class StaticNic(NamedTuple):
    """Records store the names of these fields, in a fingerprint."""

    name: str
    link: str
    ipv4: tuple[str, ...]
    ipv6: tuple[str, ...]
    gateways: tuple[str, ...]

    @property
    def addresses(self) -> list[str]:
        return [address_of(value) for value in self.ipv4 + self.ipv6]


class Resolver(NamedTuple):
    """The DNS settings that DHCP would have given a guest."""

    servers: tuple[str, ...] = ()
    domain: str = ""
    knows_containers: bool = False  # the server is the bridge's, and has the containers' names
    bridge_addresses: tuple[str, ...] = ()  # the servers that a guest may have been given on any of the host's bridges


def static_nics(config: LxcConfig) -> list[StaticNic]:
    nics = read_nics(config)
    found = []
    for index, name in interface_names(nics).items():
        nic = nics[index]
        gateways = nic.get("ipv4.gateway", ()) + nic.get("ipv6.gateway", ())
        ipv4, ipv6 = (static_addresses(nic, family) for family in ("ipv4", "ipv6"))
        if ipv4 or ipv6:
            found.append(StaticNic(name, field_of(nic, "link"), ipv4, ipv6, gateways))
    return found


def static_addresses(nic: Fields, family: str) -> tuple[str, ...]:
    """An address of all zeros is an old way to say DHCP."""
    values = nic.get(f"{family}.address", ())
    return tuple(value.partition(" ")[0] for value in values if address_of(value) not in ("0.0.0.0", "::"))


def with_broadcast(value: str) -> str:
    """An IPv4 address with its broadcast address. LXC 5.0.2 would compute a wrong one, on which networkd loops."""
    with suppress(ValueError):  # the value has a broadcast address already, or is malformed
        address = IPv4Interface(value)
        if "/" in value and not address.ip.is_unspecified:
            return f"{value} {address.network.broadcast_address if address.network.prefixlen < 31 else '0.0.0.0'}"
    return value


def named_addresses(config: LxcConfig | None) -> list[str]:
    """All static addresses of the config."""
    return [address for nic in static_nics(config) for address in nic.addresses] if config else []


def missing_addresses(config: LxcConfig, present: Collection[str]) -> list[str]:
    """The static addresses of the config that a running container lacks."""
    return [address for address in named_addresses(config) if address not in present]


def fingerprint(nics: Sequence[StaticNic]) -> str:
    """Identifies the addresses that a guest was set up for. The link does not matter inside the guest."""
    return json.dumps([{**nic._asdict(), "link": None} for nic in nics]) if nics else ""
