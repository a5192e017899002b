"""The DNS names that a container resolves on its host, and loses in a move."""

from __future__ import annotations

from typing import Collection, Sequence

from ..._host.errors import BerthError
from ..._network.members import Member
from ..._network.names import served_on
from ..._network.settings import Bridge, read_network
from ..features.network.nics import field_of, read_nics
from ..model import Actual
from ..observe.instances import ipv4_addresses_of, root_instances


def read_dns_names(actual: Actual) -> dict[str, str]:
    links = {field_of(nic, "link") for nic in read_nics(actual.config).values()} if actual.config else set()
    others = (each for each in root_instances() if each.location.key != actual.location.key)
    members = [Member(each.location.name, ipv4_addresses_of(each.init), (), each.location.key) for each in others]
    try:
        return resolved_names(links, read_network()[1], members)
    except (BerthError, OSError):  # damaged settings must not keep a container on its host
        return {}


def resolved_names(links: Collection[str], bridges: Sequence[Bridge], members: Sequence[Member]) -> dict[str, str]:
    """The longest name under which each member is known on the bridges in `links`. Pure."""
    own = [bridge for bridge in bridges if bridge.name in links]
    served = {each.name: "".join(served_on(bridge, bridges, [each]) for bridge in own).split() for each in members}
    return {name: words[1] for name, words in served.items() if words}
