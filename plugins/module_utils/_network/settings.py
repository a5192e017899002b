"""The host's network settings: the collection's stored settings, and lxc-net's."""

from __future__ import annotations

import ipaddress
import os
from dataclasses import dataclass, field
from typing import Any, Mapping, NamedTuple

from .._host import stored
from .._host.commands import output_of
from .._host.errors import BerthError
from .._host.files import read_text
from .._host.paths import exists
from .._host.processes import Process, live_process

FILE = "/etc/lxc/berth-network.json"
RUN = "/run/berth-network"
LXC_NET_HOSTS = f"{RUN}/lxc-net.hosts"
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
    "LXC_IPV6_ENABLE": "true",
    "LXC_IPV6_ADDR": "",  # from LXC 6.0.4 on the script has one, unless the settings say otherwise
}
_FORMAT = 1


@dataclass(frozen=True)
class Settings:
    firewall: str = "auto"
    resolve_names: bool = False
    networks: dict[str, dict[str, Any]] = field(default_factory=dict)  # -> subnet, dhcp_range, domain, nat, routed
    lxc_net_file: str = ""  # empty for the distribution's default path
    routed: bool | None = stored.optional(None)  # of lxc-net's bridge
    unknown: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return stored.dump(self, version=_FORMAT)


class Bridge(NamedTuple):
    name: str
    address: ipaddress.IPv4Interface  # the host's address, with the subnet
    domain: str = ""
    nat: bool = True  # false for an isolated bridge
    of_lxc_net: bool = False
    routed: bool | None = None  # None until the role has decided: the bridge is neither closed nor opened

    @property
    def hosts_file(self) -> str:
        """The file of DNS names that the bridge's dnsmasq serves."""
        return LXC_NET_HOSTS if self.of_lxc_net else f"{RUN}/bridge-{self.name}.hosts"

    @property
    def pid_file(self) -> str:
        """The PID file of the bridge's dnsmasq."""
        return "/run/lxc/dnsmasq.pid" if self.of_lxc_net else f"{RUN}/bridge-{self.name}.pid"


def dnsmasq_of(bridge: Bridge) -> Process | None:
    pid = (read_text(bridge.pid_file) or "").strip()
    found = live_process(int(pid)) if pid.isdigit() else None
    return found if found and found.name == "dnsmasq" else None


def parse_settings(text: str | None) -> Settings:
    try:
        settings = Settings() if text is None else stored.load(Settings, text, path=FILE, newest=_FORMAT)
        bridges_of(settings, STOCK)
    except (stored.Damaged, KeyError, ValueError) as error:
        raise BerthError(f"{FILE} is damaged ({error}); restore it, or remove it and run the lxc_host role") from None
    return settings


def read_network(path: str = FILE) -> tuple[Settings, list[Bridge]]:
    settings = parse_settings(read_text(path))
    usual = "/etc/sysconfig/lxc-net" if exists("/etc/sysconfig/lxc") else "/etc/default/lxc-net"
    return settings, bridges_of(settings, lxc_net_variables(settings.lxc_net_file or usual))


def lxc_net_variables(path: str) -> dict[str, str]:
    """Reads lxc-net's variables as lxc-net does: by sourcing the file `lxc` in the same directory, and then `path`."""
    shown = "".join(f' "${name}"' for name in STOCK)
    script = f'for file; do [ ! -f "$file" ] || . "$file" >/dev/null; done; printf "%s\\0"{shown}'
    text = output_of(["/bin/sh", "-c", script, "sh", os.path.join(os.path.dirname(path), "lxc"), path], env=STOCK)
    return dict(zip(STOCK, text.split("\0")))


def bridges_of(settings: Settings, lxc_net: Mapping[str, str]) -> list[Bridge]:
    """The bridges that the host routes for: lxc-net's, if it is in use, and then the additional bridges."""
    domain = lxc_net["LXC_DOMAIN"]
    bridges = []
    if lxc_net["USE_LXC_BRIDGE"] == "true":
        try:
            address = ipaddress.IPv4Interface(f"{lxc_net['LXC_ADDR']}/{lxc_net['LXC_NETMASK']}")
        except ValueError as error:
            raise BerthError(f"LXC_ADDR or LXC_NETMASK in lxc-net's settings is malformed: {error}") from None
        bridges.append(Bridge(lxc_net["LXC_BRIDGE"], address, domain, of_lxc_net=True, routed=settings.routed))
    for name, network in sorted(settings.networks.items()):
        address = ipaddress.IPv4Interface(network["subnet"])
        nat, routed = network["nat"], network.get("routed")
        if not isinstance(nat, bool) or not isinstance(routed, (bool, type(None))):
            raise stored.Damaged(f"nat and routed of {name} must be true or false")
        bridges.append(Bridge(name, address, network.get("domain", domain), nat, routed=routed))
    return bridges
