"""The edits that make ifupdown leave a static address to LXC. The guest's hooks and other options stay."""

from __future__ import annotations

import re
from contextlib import suppress
from ipaddress import ip_address, ip_interface

from .marks import replaced
from .statics import StaticNic

FILES = ("/etc/network/interfaces", "/etc/network/interfaces.d/*")

_STANZA = re.compile(r"iface|mapping|auto|allow-.*|source.*|rename|no-auto-down|no-scripts")
_METHODS = {"inet": ("dhcp", "static", "bootp", "ipv4ll"), "inet6": ("static",)}


def has_stanza(text: str, name: str) -> bool:
    return any(line.split()[:2] == ["iface", name] for line in text.split("\n"))


def with_manual_stanzas(text: str, nic: StaticNic) -> str:
    """Turns off the interface's addresses in each IP family for which the LXC config has an address."""
    statics = {"inet": nic.ipv4, "inet6": nic.ipv6}
    lines, family = [], ""
    for line in text.split("\n"):
        words, new = line.split(), line
        if words and _STANZA.fullmatch(words[0]):
            is_ours = len(words) > 3 and words[:2] == ["iface", nic.name] and statics.get(words[2])
            family = words[2] if is_ours else ""
            if family and words[3] in _METHODS[family]:
                new = re.sub(rf"(\s{family}\s+)\w+", r"\1manual", line, count=1)
        elif family and len(words) > 1 and words[0] in ("address", "gateway"):
            # ifupdown2 and ifupdown-ng apply these two options under any method.
            new = _kept_route(words[1], nic) if words[0] == "gateway" else "#"
        lines.append(line if new == line else replaced(line, new))
    return "\n".join(lines)


def _kept_route(gateway: str, nic: StaticNic) -> str:
    """The guest's default route as a hook, if the LXC config has none and the new address reaches the gateway."""
    with suppress(ValueError):
        address = ip_address(gateway)
        reachable = address.is_link_local or any(address in ip_interface(each).network for each in nic.ipv4 + nic.ipv6)
        if reachable and not any((":" in each) == (address.version == 6) for each in nic.gateways):
            return f"    up ip route replace default via {address} dev {nic.name}"
    return "#"
