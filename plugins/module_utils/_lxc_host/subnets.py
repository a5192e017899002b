"""Parses and checks a bridge's subnet, DHCP range and domain."""

from __future__ import annotations

import ipaddress
import re
from typing import Collection

from .._host.errors import BerthError
from .model import Facts

_SHORTEST_PREFIX = 8
_UNUSABLE = tuple(map(ipaddress.IPv4Network, ("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/4")))


def parse_subnet(text: str, *, had: str = "") -> ipaddress.IPv4Interface:
    """The bridge's address in the subnet: the given address, or else its current address, or else the first."""
    try:
        given = ipaddress.IPv4Interface(text)
    except ValueError:
        given = None
    if given is None or not 8 <= given.network.prefixlen <= 29 or given.ip == given.network.broadcast_address:
        raise BerthError(f"subnet {text!r} is not an IPv4 network from /8 to /29, such as 10.0.3.0/24", option="subnet")
    if any(map(given.network.overlaps, _UNUSABLE)):
        raise BerthError(
            f"subnet {text!r} is reserved, as for loopback or multicast; choose one such as 10.0.3.0/24",
            option="subnet",
        )
    if given.ip != given.network.network_address:
        return given
    if had and parse_subnet(had).network == given.network:
        return parse_subnet(had)
    return ipaddress.IPv4Interface(f"{given.network[1]}/{given.network.prefixlen}")


def parse_pool(text: str | None, own: ipaddress.IPv4Interface) -> str:
    """The DHCP range. By default, the lowest quarter of the subnet is left for static addresses."""
    if not text:
        return f"{own.network[max(2, own.network.num_addresses // 4)]},{own.network[-2]}"
    try:
        first, last = map(ipaddress.IPv4Address, re.split(r"\s*[,-]\s*", text.strip()))
    except ValueError:
        raise BerthError(
            f"dhcp_range {text!r} is not two addresses, such as 10.0.3.64,10.0.3.254", option="dhcp_range"
        ) from None
    if not own.network[1] <= first <= last <= own.network[-2]:
        raise BerthError(
            f"dhcp_range {first},{last} must be ascending, and inside the subnet {own.network}", option="dhcp_range"
        )
    return f"{first},{last}"


def most_leases(own: ipaddress.IPv4Interface) -> int:
    return min(own.network.num_addresses - 3, 65535)


def parse_domain(domain: str) -> str:
    if len(domain) > 253 or not re.fullmatch(r"(?!-)([A-Za-z0-9-]{1,63}(\.|\Z))*", domain):
        raise BerthError(f"domain {domain!r} is not a DNS domain such as lxc or lab.example.org", option="domain")
    return domain


def refuse_overlap(subnet: ipaddress.IPv4Network, facts: Facts, *, ours: Collection[str]) -> None:
    """Raises if the subnet covers addresses that the host reaches through an interface that is not in `ours`."""
    for route in (route for route in facts.routes if route.link not in ours):
        # A wider route through a gateway, such as 10.0.0.0/8, is no conflict. Nor is a tunnel's default route.
        wider = route.network.prefixlen < (subnet.prefixlen if route.has_gateway else _SHORTEST_PREFIX)
        if route.network.overlaps(subnet) and not wider:
            raise BerthError(
                f"the subnet {subnet} overlaps the host's route to {route.network} on {route.link}; "
                "choose another subnet"
            )
    inside = [route.network for route in facts.routes if route.link in ours]
    for address, role in facts.peers.items():
        if address in subnet and not any(address in network for network in inside):
            raise BerthError(
                f"the subnet {subnet} would disconnect the host from {address}, {role}; choose another subnet"
            )
