"""A running container, as the network sees it."""

from __future__ import annotations

import ipaddress
from typing import NamedTuple

from .ports import Port
from .settings import Bridge


class Member(NamedTuple):
    name: str
    addresses: tuple[str, ...]
    ports: tuple[Port, ...] = ()

    def address_on(self, bridge: Bridge) -> str:
        """Empty if it has none there. The host's own is no container's, whatever one claims."""
        own = bridge.address
        on_it = (each for each in map(ipaddress.IPv4Address, self.addresses) if each in own.network and each != own.ip)
        return str(next(on_it, ""))
