"""Reads the bridges on which the host is the router: lxc-net's, and those of `lxc_host_networks`."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Network
from typing import Iterator, Mapping, NamedTuple

from ...._host.errors import BerthError, describe
from ...._host.processes import read_proc


class HostBridge(NamedTuple):
    address: IPv4Interface  # the host's
    subnets: tuple[IPv4Network | IPv6Network, ...]  # all that the host routes to the bridge
    nat: bool = True
    domain: str = ""


class HostBridges(NamedTuple):
    by_name: Mapping[str, HostBridge] = {}
    error: str = ""  # why the host's settings cannot be read; only a change of an address fails for that


@lru_cache(maxsize=None)
def read_bridges() -> HostBridges:
    """A bridge counts only while it has the subnet that its settings give."""
    from ...._network.settings import read_network  # compiled only by a task that sets up a network

    try:
        bridges = read_network()[1]
    except (BerthError, OSError) as error:
        return HostBridges(error=describe(error))
    routes, found = list(_routes()), {}
    for bridge in bridges:
        subnets = tuple(subnet for link, subnet in routes if link == bridge.name)
        if bridge.address.network in subnets:
            found[bridge.name] = HostBridge(bridge.address, subnets, bridge.nat, bridge.domain)
    return HostBridges(found)


def _routes() -> Iterator[tuple[str, IPv4Network | IPv6Network]]:
    """The link and the destination of each route, without the IPv6 routes that every link has."""
    for row in map(str.split, read_proc(os.getpid(), "net/route").splitlines()[1:]):
        address, mask = (IPv4Address(int(word, 16).to_bytes(4, sys.byteorder)) for word in (row[1], row[7]))
        yield row[0], IPv4Network(f"{address}/{mask}")
    for row in map(str.split, read_proc(os.getpid(), "net/ipv6_route").splitlines()):
        subnet = IPv6Network((int(row[0], 16), int(row[1], 16)))
        if not (subnet.is_link_local or subnet.is_multicast):
            yield row[-1], subnet
