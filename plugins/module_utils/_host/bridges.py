"""The host's network links, and the DHCP server that lxc-net runs on its bridge."""

from __future__ import annotations

import ipaddress
import re
from typing import Collection

from .files import list_directory, read_text
from .paths import is_directory
from .processes import command_line


def host_links() -> list[str]:
    return list_directory("/sys/class/net")


def host_bridges() -> list[str]:
    return [name for name in host_links() if is_directory(f"/sys/class/net/{name}/bridge")]


def fallback_bridge(bridges: Collection[str]) -> str | None:
    """The bridge for a container that names none: lxcbr*, br0, or the only one."""
    preferred = sorted(name for name in bridges if name.startswith("lxcbr")) or [n for n in bridges if n == "br0"]
    return next(iter(preferred or bridges)) if preferred or len(bridges) == 1 else None


def dnsmasq_arguments() -> list[str]:
    """The command line of the dnsmasq that lxc-net runs; empty if it runs none."""
    pid = (read_text("/run/lxc/dnsmasq.pid") or "").strip()
    argv = command_line(int(pid)) if pid.isdigit() else []
    return argv if argv and "dnsmasq" in argv[0] else []


def dhcp_pool() -> tuple[ipaddress.IPv4Address, ipaddress.IPv4Address] | None:
    """The first and last address that this dnsmasq gives out."""
    found = re.search(r"--dhcp-range[ =](\d+\.\d+\.\d+\.\d+),(\d+\.\d+\.\d+\.\d+)", " ".join(dnsmasq_arguments()))
    return (ipaddress.IPv4Address(found.group(1)), ipaddress.IPv4Address(found.group(2))) if found else None
