"""The `network` option and network profiles, validated and translated to LXC's key names."""

from __future__ import annotations

import ipaddress
import re
from typing import Any, Dict, Mapping, Optional

from ...._formats.lxc_config import accumulates
from ...._host.errors import BerthError, unknown
from ...._host.inputs import parse_list
from ...values import flag, interface_name, one_line, whole_number
from .nics import Fields

Network = Dict[str, Optional[Fields]]  # an interface's name -> its fields; None removes it

TYPES = ("veth", "macvlan", "ipvlan", "vlan", "phys", "empty", "none")
SHORT_NAMES = {
    "mac": "hwaddr",
    "ipv4": "ipv4.address",
    "ipv6": "ipv6.address",
    "gateway": "ipv4.gateway",
    "gateway6": "ipv6.gateway",
}
_PLAIN_NAMES = ("type", "link", "flags", "hwaddr", "mtu", "l2proxy", "disable")


def canonical_network(given: object) -> dict[str, dict[str, Any]]:
    """Gives each field its one canonical name, so that layers merge field by field."""
    if not isinstance(given, dict):
        raise BerthError("a network is a mapping of interface names to their settings, such as {eth0: {link: br0}}")
    network = {}
    for name, fields in given.items():
        if not isinstance(fields, dict):
            raise BerthError(
                f"network.{name} must be a mapping of settings, such as {{link: br0}} or {{disable: true}}"
            )
        spelled = {SHORT_NAMES.get(key, str(key)): value for key, value in fields.items()}
        if len(spelled) < len(fields):
            raise BerthError(f"network.{name} gives one field under two names")
        for key in spelled:
            # Sub-keys with a dot are passed through, and LXC validates them.
            if key not in _PLAIN_NAMES and not re.fullmatch(r"\w+(\.\w+)+", key) and spelled[key] != name:
                raise unknown(f"key of network.{name}", key, (*_PLAIN_NAMES, *SHORT_NAMES))
        network[str(name)] = spelled
    return network


def parse_network(given: Mapping[str, Mapping[str, Any]]) -> Network:
    network: Network = {}
    for name, fields in given.items():
        interface_name(name, option="network: the interface name")
        disabled = flag(fields.get("disable") or False, option=f"network.{name}.disable")
        parsed = {key: field_values(key, value, f"network.{name}") for key, value in fields.items() if key != "disable"}
        network[name] = None if disabled else parsed
    return network


def field_values(field: str, given: object, where: str) -> tuple[str, ...]:
    option = f"{where}.{field}"
    if field == "hwaddr" and isinstance(given, int):
        raise BerthError(f"{option} was read by YAML as the number {given}; put the MAC address in quotes")
    values = [] if given is None else given if isinstance(given, list) else [given]
    if field.endswith(".address"):
        values = parse_list(given)
    if len(values) > 1 and not accumulates(f"lxc.net.0.{field}"):
        raise BerthError(f"{option} takes one value, not a list")
    checked = tuple(filter(None, (_checked(field, one_line(value, option=option), option) for value in values)))
    if field.endswith(".address") and len({address_of(value) for value in checked}) < len(checked):
        raise BerthError(f"{option} gives an address twice: {', '.join(checked)}")
    return checked


def address_of(value: str) -> str:
    """The bare address in its usual spelling, from `10.0.3.5/24` or `10.0.3.5/24 BROADCAST`."""
    bare = re.split("[/ ]", value)[0]
    try:
        return str(ipaddress.ip_address(bare))
    except ValueError:
        return bare


def _checked(field: str, value: str, option: str) -> str:
    """LXC's parser accepts most bad values and fails at the start, or not at all."""
    if not value:
        return value
    if field == "type" and value not in TYPES:
        raise unknown(option, value, TYPES)
    if field == "flags" and value not in ("up", "down"):
        raise unknown(option, value, ("up", "down"))
    if field in ("link", "name", "veth.pair"):
        interface_name(value, option=option)
    if field == "mtu":
        whole_number(value, option=option, lowest=68, highest=65535)
    if field == "hwaddr" and not re.fullmatch(r"[0-9a-fx][02468acex](:[0-9a-fx]{2}){5}", value.lower()):
        raise BerthError(f"{option} {value!r} is not a unicast MAC address such as 00:16:3e:12:34:56")
    if re.fullmatch(r"ipv[46]\.(address|gateway)", field):
        _check_address(int(field[3]), value, option, gateway=field.endswith("gateway"))
    # To LXC any flag means up, even "down".
    return "" if (field, value) == ("flags", "down") else value


def _check_address(version: int, value: str, option: str, *, gateway: bool) -> None:
    if gateway and value in ("auto", "dev"):
        return
    example = ("10.0.3.1" if gateway else "10.0.3.20/24") if version == 4 else "fd00::1" if gateway else "fd00::20/64"
    address, _space, broadcast = value.partition(" ")
    try:
        parsed = ipaddress.ip_interface(address)
        if broadcast:
            ipaddress.IPv4Address(broadcast)
    except ValueError:
        parsed = None
    shaped = re.fullmatch(r"[0-9a-fA-F.:]+" + ("" if gateway else r"/\d+"), address) and not (gateway and broadcast)
    if parsed is not None and parsed.version == version and not gateway and "/" not in address:
        raise BerthError(f"{option} {value!r} needs a prefix length, as in {address}/{24 if version == 4 else 64}")
    if parsed is None or parsed.version != version or not shaped or parsed.ip.is_multicast or parsed.ip.is_unspecified:
        raise BerthError(f"{option} {value!r} is malformed; write an IPv{version} address such as {example}")
    edges = (parsed.network.network_address, parsed.network.broadcast_address)
    if version == 4 and parsed.network.prefixlen < 31 and parsed.ip in edges:
        raise BerthError(
            f"{option} {value!r} is the subnet's network or broadcast address; choose an address between the two"
        )
