"""The settings of lxc-net, LXC's service for a bridge with NAT and DHCP."""

from __future__ import annotations

import ipaddress
import re
from shlex import quote
from typing import Mapping, Sequence

from .._host.errors import BerthError
from .._host.stored import header_format
from .._lxc.values import interface_name
from .model import BridgeRequest, with_lines

UNIT = "lxc-net.service"
DNSMASQ_FILE = "/etc/lxc/berth-dnsmasq.conf"
DNSMASQ_TEXT = """\
# Written by berth.containers, format 1.
# dnsmasq pings each address before it offers it, and serves nobody else for those three seconds.
no-ping
"""
_FORMAT = 1
_HEADER = "# BEGIN berth.containers, format "
_BEGIN = f"{_HEADER}{_FORMAT}: set by the role lxc_host"
_END = "# END berth.containers"
_BLOCK = re.compile(rf"^{re.escape(_HEADER)}\d.*?^{re.escape(_END)}\n?", re.MULTILINE | re.DOTALL)
# As in lxc-net itself.
STOCK = {
    "USE_LXC_BRIDGE": "false",
    "LXC_BRIDGE": "lxcbr0",
    "LXC_ADDR": "10.0.3.1",
    "LXC_NETMASK": "255.255.255.0",
    "LXC_NETWORK": "10.0.3.0/24",
    "LXC_DHCP_RANGE": "10.0.3.2,10.0.3.254",
    "LXC_DHCP_MAX": "253",
    "LXC_DHCP_CONFILE": "",
    "LXC_DHCP_PING": "true",
    "LXC_DOMAIN": "",
}


def has_block(text: str, path: str) -> bool:
    """Whether the settings hold our block. One in a newer format is refused."""
    return header_format(text, _HEADER, path=path, newest=_FORMAT) is not None and _BLOCK.search(text) is not None


def with_block(text: str, variables: Mapping[str, str]) -> str:
    """Puts our block at the end. The file is a shell script, so the block decides and the owner's lines can stay."""
    lines = [_BEGIN, *(f"{name}={quote(value)}" for name, value in variables.items()), _END]
    return with_lines(_BLOCK.sub("", text), lines)


def plan_variables(request: BridgeRequest, current: Mapping[str, str]) -> dict[str, str]:
    """The block's variables: what was asked, or else what the host has."""
    bridge = interface_name(request.bridge, option="bridge") if request.bridge else current["LXC_BRIDGE"]
    had = _subnet(f"{current['LXC_ADDR']}/{current['LXC_NETMASK']}")
    own = _subnet(request.subnet) if request.subnet else had
    own = had if own.network == had.network and request.subnet == str(had.network) else own
    if request.dhcp_range:
        pool = _pool(request.dhcp_range, own)
    elif own.network == had.network and current["LXC_DHCP_RANGE"] != STOCK["LXC_DHCP_RANGE"]:
        pool = current["LXC_DHCP_RANGE"]
    else:
        # The lowest quarter is left for static addresses.
        pool = _pool(f"{own.network[max(2, own.network.num_addresses // 4)]},{own.network[-2]}", own)
    domain = current["LXC_DOMAIN"] if request.domain is None else request.domain
    if not re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9.-]*)?", domain):
        raise BerthError(f"domain {domain!r} is not a DNS domain such as lxc or lab.example.org")
    return {
        "USE_LXC_BRIDGE": "true",
        "LXC_BRIDGE": bridge,
        "LXC_ADDR": str(own.ip),
        "LXC_NETMASK": str(own.netmask),
        "LXC_NETWORK": str(own.network),
        "LXC_DHCP_RANGE": pool,
        "LXC_DHCP_MAX": str(min(own.network.num_addresses - 3, 65535)),
        # LXC 4 has no LXC_DHCP_PING, and an owner's own dnsmasq file must stay in use.
        "LXC_DHCP_CONFILE": current["LXC_DHCP_CONFILE"] or DNSMASQ_FILE,
        "LXC_DHCP_PING": "false",
        "LXC_DOMAIN": domain,
    }


def dhcp_in_force(variables: Mapping[str, str], dnsmasq: Sequence[str]) -> bool:
    """Whether the dnsmasq with this command line was started with these variables."""
    domain = dnsmasq[dnsmasq.index("-s") + 1] if "-s" in dnsmasq else ""
    expected = {variables["LXC_DHCP_RANGE"], f"--conf-file={variables['LXC_DHCP_CONFILE']}"}
    return expected <= set(dnsmasq) and domain == variables["LXC_DOMAIN"]


def _subnet(text: str) -> ipaddress.IPv4Interface:
    """The bridge's address in the subnet: the one given, or the first."""
    try:
        given = ipaddress.IPv4Interface(text)
    except ValueError:
        given = None
    if given is None or not 8 <= given.network.prefixlen <= 29 or given.ip == given.network.broadcast_address:
        raise BerthError(f"subnet {text!r} is not an IPv4 network from /8 to /29, such as 10.0.3.0/24")
    address = given.network[1] if given.ip == given.network.network_address else given.ip
    return ipaddress.IPv4Interface(f"{address}/{given.network.prefixlen}")


def _pool(text: str, own: ipaddress.IPv4Interface) -> str:
    try:
        first, last = map(ipaddress.IPv4Address, re.split(r"\s*[,-]\s*", text.strip()))
    except ValueError:
        raise BerthError(f"dhcp_range {text!r} is not two addresses, such as 10.0.3.64,10.0.3.254") from None
    if not own.network[1] <= first <= last <= own.network[-2]:
        raise BerthError(f"dhcp_range {first},{last} must run upwards inside the subnet {own.network}")
    return f"{first},{last}"
