"""The settings of lxc-net, LXC's service for a bridge with NAT and DHCP."""

from __future__ import annotations

import re
from shlex import quote
from typing import Mapping, Sequence

from .._host.stored import header_format
from .._lxc.values import interface_name
from .._network.settings import LXC_NET_HOSTS, STOCK
from .model import BridgeRequest, with_lines
from .subnets import most_leases, parse_domain, parse_pool, parse_subnet

UNIT = "lxc-net.service"
UP_FILE = "/run/lxc/network_up"  # exists while lxc-net has its bridge set up
DNSMASQ_FILE = "/etc/lxc/berth-dnsmasq.conf"
DNSMASQ_TEXT = """\
# Written by berth.containers, format 1.
# dnsmasq pings each address before it offers it, and serves nobody else for those three seconds.
no-ping
"""
# A separate file, so that dnsmasq's command line shows whether it serves the containers' DNS names.
NAMES_FILE = "/etc/lxc/berth-dnsmasq-names.conf"
_FORMAT = 1
_HEADER = "# BEGIN berth.containers, format "
_BEGIN = f"{_HEADER}{_FORMAT}: set by the role lxc_host"
_END = "# END berth.containers"
_BLOCK = re.compile(rf"^{re.escape(_HEADER)}\d.*?^{re.escape(_END)}\n?", re.MULTILINE | re.DOTALL)


def has_block(text: str, path: str) -> bool:
    """Whether the settings contain our block. A block in a newer format is refused."""
    return header_format(text, _HEADER, path=path, newest=_FORMAT) is not None and _BLOCK.search(text) is not None


def with_block(text: str, variables: Mapping[str, str]) -> str:
    """Puts our block last. The file is a shell script, so the block overrides the other lines, which can stay."""
    lines = [_BEGIN, *(f"{name}={quote(value)}" for name, value in variables.items()), _END]
    return with_lines(_BLOCK.sub("", text), lines)


def plan_variables(request: BridgeRequest, current: Mapping[str, str]) -> dict[str, str]:
    """The block's variables: the requested values, or else the host's current values."""
    bridge = interface_name(request.bridge, option="bridge") if request.bridge else current["LXC_BRIDGE"]
    had = f"{current['LXC_ADDR']}/{current['LXC_NETMASK']}"
    own = parse_subnet(request.subnet or had, had=had)
    same_subnet = own.network == parse_subnet(had).network
    if not request.dhcp_range and same_subnet and current["LXC_DHCP_RANGE"] != STOCK["LXC_DHCP_RANGE"]:
        pool = current["LXC_DHCP_RANGE"]
    else:
        pool = parse_pool(request.dhcp_range, own)
    domain = parse_domain(current["LXC_DOMAIN"] if request.domain is None else request.domain)
    return {
        "USE_LXC_BRIDGE": "true",
        "LXC_BRIDGE": bridge,
        "LXC_ADDR": str(own.ip),
        "LXC_NETMASK": str(own.netmask),
        "LXC_NETWORK": str(own.network),
        "LXC_DHCP_RANGE": pool,
        "LXC_DHCP_MAX": str(most_leases(own)),
        "LXC_DHCP_CONFILE": NAMES_FILE,
        "LXC_DHCP_PING": "false",  # LXC 4 ignores this, and gets no-ping from DNSMASQ_FILE
        "LXC_DOMAIN": domain,
    }


def dhcp_in_force(variables: Mapping[str, str], dnsmasq: Sequence[str]) -> bool:
    """Whether the dnsmasq with this command line was started with these variables."""
    domain = dnsmasq[dnsmasq.index("-s") + 1] if "-s" in dnsmasq else ""
    expected = {variables["LXC_DHCP_RANGE"], f"--conf-file={variables['LXC_DHCP_CONFILE']}"}
    return expected <= set(dnsmasq) and domain == variables["LXC_DOMAIN"]


def names_text(included: str) -> str:
    """A dnsmasq config that includes the previously used file, and adds the containers' DNS names."""
    return f"# Written by berth.containers, format 1.\nconf-file={included}\naddn-hosts={LXC_NET_HOSTS}\n"


def block_turns_ipv6_off(text: str) -> bool:
    block = _BLOCK.search(text)
    return block is not None and "\nLXC_IPV6_ADDR=" in block[0]
