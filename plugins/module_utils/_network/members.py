"""A running container, as the network sees it."""

from __future__ import annotations

import ipaddress
from typing import NamedTuple

from .ports import Port
from .settings import Bridge


class Member(NamedTuple):
    name: str
    addresses: tuple[str, ...]  # of several on one bridge, the first gets the ports and the DNS name
    ports: tuple[Port, ...] = ()
    key: str = ""  # the container's real directory

    def address_on(self, bridge: Bridge) -> str:
        """The container's address on the bridge, or "". The host's own address never counts."""
        own = bridge.address
        in_subnet = (
            each for each in map(ipaddress.IPv4Address, self.addresses) if each in own.network and each != own.ip
        )
        return str(next(in_subnet, ""))
