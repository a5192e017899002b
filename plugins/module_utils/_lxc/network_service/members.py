"""Reads root's running containers, with their current addresses and the ports in their records."""

from __future__ import annotations

import ipaddress
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Callable, Collection, Iterator, Sequence

from ..._host import stored
from ..._host.errors import BerthError, describe
from ..._host.files import read_text, write_atomically
from ..._network.members import Member
from ..._network.ports import parse_stored_port
from ..._network.settings import RUN, Bridge
from ..configs import forget_includes, read_config
from ..location import Instance
from ..observe.instances import ipv4_addresses_of, root_instances
from ..observe.namespaces import Interface, interfaces_in
from ..record import read_record

_LAST_READ = f"{RUN}/ports.json"


@dataclass(frozen=True)
class _LastRead:
    ports: dict[str, list[str]] = field(default_factory=dict)  # by Instance.identity, which no later start shares
    unknown: dict[str, Any] = field(default_factory=dict)


def read_members(warn: Callable[[str], None], bridges: Sequence[Bridge] = ()) -> list[Member]:
    """A container whose record has become unreadable keeps its ports until it stops. Call with the lock held."""
    before, after, members = _LastRead(), _LastRead(), []
    with suppress(BerthError):  # there is no such file after a boot
        before = stored.load(_LastRead, read_text(_LAST_READ) or "", path=_LAST_READ, newest=1)
    for instance in root_instances():
        name = instance.location.name
        try:
            ports = tuple(map(parse_stored_port, read_record(instance.location).ports))
        except (BerthError, OSError) as error:
            ports = tuple(map(parse_stored_port, before.ports.get(instance.identity, ())))
            outcome = "keeps its published ports until it stops" if ports else "has no published ports"
            warn(f"container {name} {outcome}, because its record cannot be read: {describe(error)}")
        if ports:
            after.ports[instance.identity] = [port.stored for port in ports]
        members.append(Member(name, _addresses(instance, bridges), ports, instance.location.key))
    try:
        if after != before:
            write_atomically(_LAST_READ, stored.dump(after, version=1), mode=0o600)
    except OSError as error:  # a full /run must not keep ports from being published
        warn(describe(error))
    return members


def ranked_addresses(interfaces: Sequence[Interface], configured: Collection[str], leases: str) -> tuple[str, ...]:
    """The config's addresses come first, then the leased addresses, and then the others from the oldest."""
    leased = {tuple(line.split()[1:3]) for line in leases.splitlines()}
    ranks = {
        info["local"]: (info["local"] not in configured, (interface.get("address"), info["local"]) not in leased)
        for interface in interfaces
        for info in interface["addr_info"]
        if info["family"] == "inet"
    }
    return tuple(sorted(ranks, key=ranks.__getitem__))


def _addresses(instance: Instance, bridges: Sequence[Bridge]) -> tuple[str, ...]:
    addresses = ipv4_addresses_of(instance.init)
    parsed = list(map(ipaddress.IPv4Address, addresses))
    ambiguous = [bridge for bridge in bridges if sum(each in bridge.address.network for each in parsed) > 1]
    if not ambiguous:
        return addresses
    leases = "".join(read_text(f"/var/lib/misc/dnsmasq.{bridge.name}.leases") or "" for bridge in ambiguous)
    return ranked_addresses(interfaces_in(f"/proc/{instance.init}/ns/net"), set(_configured(instance)), leases)


def _configured(instance: Instance) -> Iterator[str]:
    forget_includes()
    with suppress(BerthError, OSError):  # the container still runs with a config that has become unreadable
        config = read_config(instance.location.file("config"))
        values = (value for key, value in (config.entries if config else ()) if key.endswith(".ipv4.address"))
        yield from (value.replace(" ", "/").partition("/")[0] for value in values)
