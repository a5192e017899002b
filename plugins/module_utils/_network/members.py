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
        """The container's address on the bridge, or "". The host's own address never counts."""
        own = bridge.address
        in_subnet = (
            each for each in map(ipaddress.IPv4Address, self.addresses) if each in own.network and each != own.ip
        )
        return str(next(in_subnet, ""))
