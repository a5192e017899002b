"""The host's network links, and the DHCP server that lxc-net runs on its bridge."""

from __future__ import annotations

import ipaddress
import re
from typing import Collection

from .files import list_directory, read_text
from .paths import is_directory
from .processes import command_line

_LXC_NET_PID, _ADDITIONAL_BRIDGE_PID = "/run/lxc/dnsmasq.pid", "/run/berth-network/bridge-{}.pid"


def host_links() -> list[str]:
    return list_directory("/sys/class/net")


def host_bridges() -> list[str]:
    return [name for name in host_links() if is_directory(f"/sys/class/net/{name}/bridge")]


def fallback_bridge(bridges: Collection[str]) -> str | None:
    """The default bridge for a container: lxcbr*, br0, or the host's only bridge."""
    preferred = sorted(name for name in bridges if name.startswith("lxcbr")) or [n for n in bridges if n == "br0"]
    return next(iter(preferred or bridges)) if preferred or len(bridges) == 1 else None


def dnsmasq_arguments(pid_file: str = _LXC_NET_PID) -> list[str]:
    """The command line of a bridge's dnsmasq, by default lxc-net's; empty if dnsmasq is not running."""
    pid = (read_text(pid_file) or "").strip()
    argv = command_line(int(pid)) if pid.isdigit() else []
    return argv if argv and "dnsmasq" in argv[0] else []


def dhcp_pools() -> dict[str, tuple[ipaddress.IPv4Address, ipaddress.IPv4Address]]:
    """The first and last address of each bridge's DHCP range, keyed by the variable that sets the range."""
    files = {f"lxc_host_networks.{name}.dhcp_range": _ADDITIONAL_BRIDGE_PID.format(name) for name in host_bridges()}
    pools = {}
    for variable, path in {"lxc_host_dhcp_range": _LXC_NET_PID, **files}.items():
        found = re.search(r"--dhcp-range[ =]((?:\d+\.){3}\d+),((?:\d+\.){3}\d+)", " ".join(dnsmasq_arguments(path)))
        if found:
            pools[variable] = ipaddress.IPv4Address(found[1]), ipaddress.IPv4Address(found[2])
    return pools
