"""Decides a container's default gateway, and whether its addresses and gateways can work on their bridges."""

from __future__ import annotations

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Iterable, Iterator, NamedTuple

from ..raw_config import Edits
from .bridges import HostBridge, HostBridges
from .devices import is_named
from .nics import Fields, Nics, field_of, interface_names
from .options import Network, address_of
from .statics import static_addresses

_GATEWAY = "ipv4.gateway"
_ADDRESSING = ("type", "link", "ipv4.address", "ipv6.address", _GATEWAY, "ipv6.gateway")


class Routing(NamedTuple):
    nics: Nics
    problems: list[str]
    warnings: list[str]


def plan_routing(
    before: Nics, planned: Nics, network: Network, edits: Edits, bridges: HostBridges, *, new: bool
) -> Routing:
    """Looks only at the devices whose link, addresses or gateways differ from `before`."""
    names, nics = interface_names(planned), {index: dict(nic) for index, nic in planned.items()}
    changed = [index for index in names if _addressing(nics[index]) != _addressing(before.get(index, {}))]
    static = [index for index in changed if _addresses(nics[index], 4) or _addresses(nics[index], 6)]
    if bridges.error:
        return Routing(nics, [bridges.error] if static else [], [])
    unnamed = [index for index in static if not is_named(_GATEWAY, index, names[index], network, edits)]
    outdated = [index for index in unnamed if _has_left_gateway(before.get(index, {}), nics[index], bridges)]
    for index in outdated:
        del nics[index][_GATEWAY]
    warnings = []
    for index in unnamed:
        warnings += _give_gateway(index, nics, bridges, allowed=new or index in outdated, old=before.get(index, {}))

    problems = list(_second_gateway(nics)) if static else []
    for index in static:
        nic, name, bridge = nics[index], names[index], _bridge_of(nics[index], bridges)
        problems += _own_gateways(nic, name)
        if bridge:
            problems += _ipv4_problems(nic, name, bridge, unrouted=index not in unnamed and _GATEWAY not in nic)
            problems += _ipv6_problems(nic, name, bridge)
            warnings += _other_router(nic, name, bridge)
    return Routing(nics, problems, warnings)


def _addressing(nic: Fields) -> list[list[str]]:
    """The fields that decide what a device can reach. A broadcast address does not."""
    return [[value.partition(" ")[0] for value in nic.get(field, ())] for field in _ADDRESSING]


def _parsed(values: Iterable[str]) -> list[IPv4Address | IPv6Address]:
    found = []
    for value in values:
        with suppress(ValueError):  # "auto", "dev", or a mistake that LXC reports
            found.append(ip_address(address_of(value)))
    return found


def _addresses(nic: Fields, version: int) -> list[IPv4Address | IPv6Address]:
    return _parsed(static_addresses(nic, f"ipv{version}"))


def _bridge_of(nic: Fields, bridges: HostBridges) -> HostBridge | None:
    """The bridge, if the device is in the same network segment as the host's address on that bridge."""
    plain = field_of(nic, "type") == "veth" and field_of(nic, "veth.mode") != "router" and "veth.vlan.id" not in nic
    return bridges.by_name.get(field_of(nic, "link")) if plain else None


def _is_routed(address: IPv4Address | IPv6Address, bridge: HostBridge) -> bool:
    return any(address in subnet for subnet in bridge.subnets)


def _has_left_gateway(old: Fields, nic: Fields, bridges: HostBridges) -> bool:
    """Whether the device leaves the bridge, or the subnet, that its gateway is in."""
    bridge, gateways = _bridge_of(old, bridges), _parsed(nic.get(_GATEWAY, ()))
    if not (bridge and gateways):
        return False
    return field_of(nic, "link") != field_of(old, "link") or not _is_routed(gateways[0], bridge)


def _give_gateway(index: int, nics: Nics, bridges: HostBridges, *, allowed: bool, old: Fields) -> list[str]:
    """Makes a NAT bridge the gateway of a container that has no other default route. Returns warnings."""
    nic, names, bridge = nics[index], interface_names(nics), _bridge_of(nics[index], bridges)
    if not (bridge and bridge.nat and "flags" in nic) or any(_GATEWAY in each for each in nics.values()):
        return []
    if not any(_is_routed(address, bridge) for address in _addresses(nic, 4)):
        return []
    if bridge.address.ip in _addresses(nic, 4):  # refused later, as the host has that address
        return []
    leasing = [names[other] for other in names if _may_lease_a_route(nics[other], bridges)]
    if "eth0" in leasing:  # the only interface on which stock guests run DHCP
        return []
    fix = f"set network.{names[index]}.gateway to {bridge.address.ip} for a default route, or to null for none"
    if leasing:
        return [f"{names[index]} gets no gateway, because {leasing[0]} may get a default route by DHCP; {fix}"]
    if allowed:
        nic[_GATEWAY] = (str(bridge.address.ip),)
    elif not _addresses(old, 4):
        return [f"{names[index]} gets a static address and no gateway, so it reaches no other network; {fix}"]
    return []


def _may_lease_a_route(nic: Fields, bridges: HostBridges) -> bool:
    bridge = _bridge_of(nic, bridges)
    return "link" in nic and not _addresses(nic, 4) and (bridge is None or bridge.nat)


def _second_gateway(nics: Nics) -> Iterator[str]:
    names = [name for index, name in interface_names(nics).items() if _GATEWAY in nics[index]]
    if len(names) > 1:
        yield (
            f"{names[0]} and {names[1]} would both have a gateway, and LXC can add only one default route; "
            "set the gateway of one interface to null"
        )


def _own_gateways(nic: Fields, name: str) -> Iterator[str]:
    for version in (4, 6):
        for gateway in set(_parsed(nic.get(f"ipv{version}.gateway", ()))).intersection(_addresses(nic, version)):
            yield f"the gateway {gateway} of {name} is the container's own address; name the router's address"


def _ipv4_problems(nic: Fields, name: str, bridge: HostBridge, *, unrouted: bool) -> Iterator[str]:
    """`unrouted` says that the task asks for no gateway, so the subnet may be for containers only."""
    subnet = bridge.address.network
    where = f"{subnet}, the subnet of {field_of(nic, 'link')}"
    addresses = [each for each in _addresses(nic, 4) if _GATEWAY in nic or not each.is_link_local]
    reachable = any(_is_routed(each, bridge) for each in addresses) or "veth.ipv4.route" in nic
    if addresses and not (reachable or unrouted):
        yield (
            f"the address {addresses[0]} of {name} is outside {where}, so the host could not reach the container; "
            "choose an address in that subnet or another link, or set gateway: null for a subnet among containers only"
        )
    for address in set(addresses).intersection((subnet.network_address, subnet.broadcast_address)):
        yield f"the address {address} of {name} is the network or broadcast address of {where}; choose another address"
    gateway = field_of(nic, _GATEWAY)
    if gateway == "dev" or any(not _is_routed(each, bridge) for each in _parsed([gateway])):
        yield f"the gateway {gateway} of {name} is not an address in {where}; set gateway: {bridge.address.ip}"


def _ipv6_problems(nic: Fields, name: str, bridge: HostBridge) -> Iterator[str]:
    """Without a gateway, containers can use any IPv6 subnet among themselves."""
    gateway, link = field_of(nic, "ipv6.gateway"), field_of(nic, "link")
    subnets = sorted((subnet for subnet in bridge.subnets if subnet.version == 6), key=lambda each: each.prefixlen)
    if not gateway:
        return
    if not subnets:
        yield f"{name} has the IPv6 gateway {gateway}, but the bridge {link} has no IPv6 subnet; set gateway6: null"
        return
    where = f"{subnets[0]}, the IPv6 subnet of {link}"
    addresses = [each for each in _addresses(nic, 6) if not each.is_link_local]
    if addresses and not (any(_is_routed(each, bridge) for each in addresses) or "veth.ipv6.route" in nic):
        yield f"the address {addresses[0]} of {name} is outside {where}; choose an address in that subnet"
    if any(not (each.is_link_local or _is_routed(each, bridge)) for each in _parsed([gateway])):
        yield f"the gateway {gateway} of {name} is not an address in {where}; set gateway6: auto"


def _other_router(nic: Fields, name: str, bridge: HostBridge) -> Iterator[str]:
    for gateway in _parsed(nic.get(_GATEWAY, ())):
        if bridge.nat and gateway in bridge.address.network and gateway != bridge.address.ip:
            yield (
                f"the gateway {gateway} of {name} is not the bridge's address; unless a container routes there, "
                f"set gateway: {bridge.address.ip}"
            )
