"""IP and MAC addresses as claims."""

from __future__ import annotations

from ipaddress import IPv4Address
from typing import Mapping, NamedTuple

from ...._formats.lxc_config import LxcConfig
from ...._host.bridges import dhcp_pools
from ...._host.errors import BerthError
from ...model import Actual
from ...plan_facts import ClaimFacts
from ..base import ClaimKind
from .nics import field_of, read_nics
from .statics import static_nics


class Address(NamedTuple):
    link: str  # on the host
    text: str

    def __str__(self) -> str:
        return self.text


class AddressClaims(ClaimKind[Address]):
    noun = "address"

    def scope(self, value: Address) -> str:
        return f"the address {value.text} on {value.link}"

    def in_use(self, actual: Actual) -> list[Address]:
        links = {field_of(nic, "link") for nic in read_nics(actual.config).values()} if actual.config else set()
        return [Address(link, address) for link in links for address in actual.addresses]

    def observe(self) -> Mapping[str, tuple[IPv4Address, IPv4Address]]:
        """The DHCP ranges, by the variable that sets each."""
        return dhcp_pools()

    def check(self, value: Address, facts: ClaimFacts) -> list[str]:
        if value.text in facts.host_addresses:
            raise BerthError(f"the address {value.text} is in use by the host itself")
        if user := facts.foreign_addresses.get(value):
            raise BerthError(f"the address {value.text} on {value.link} is in use by {user}")
        return [
            f"{value.text} is in the bridge's DHCP range ({first} to {last}), so another container may get the same "
            f"address; choose an address outside the range, or narrow the range with {variable}"
            for variable, (first, last) in facts.observed[self].items()
            if ":" not in value.text and first <= IPv4Address(value.text) <= last
        ]


ADDRESS = AddressClaims()


def configured_addresses(config: LxcConfig | None) -> list[Address]:
    if config is None:
        return []
    macs = (Address(field_of(nic, "link"), field_of(nic, "hwaddr").lower()) for nic in read_nics(config).values())
    ips = [Address(nic.link, address) for nic in static_nics(config) for address in nic.addresses]
    return ips + [mac for mac in macs if mac.text and "x" not in mac.text]
