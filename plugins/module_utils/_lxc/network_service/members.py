"""Reads root's running containers, with their current addresses and the ports in their records."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Callable

from ..._host import stored
from ..._host.errors import BerthError, describe
from ..._host.files import read_text, write_atomically
from ..._network.members import Member
from ..._network.ports import parse_port
from ..._network.settings import RUN
from ..observe.instances import ipv4_addresses_of, root_instances
from ..record import read_record

_LAST_READ = f"{RUN}/ports.json"


@dataclass(frozen=True)
class _LastRead:
    ports: dict[str, list[str]] = field(default_factory=dict)  # by Instance.identity, which no later start shares
    unknown: dict[str, Any] = field(default_factory=dict)


def read_members(warn: Callable[[str], None]) -> list[Member]:
    """A container whose record has become unreadable keeps its ports until it stops. Call with the lock held."""
    before, after, members = _LastRead(), _LastRead(), []
    with suppress(BerthError):  # there is no such file after a boot
        before = stored.load(_LastRead, read_text(_LAST_READ) or "", path=_LAST_READ, newest=1)
    for instance in root_instances():
        name = instance.location.name
        try:
            ports = tuple(map(parse_port, read_record(instance.location).ports))
        except (BerthError, OSError) as error:
            ports = tuple(map(parse_port, before.ports.get(instance.identity, ())))
            outcome = "keeps its published ports until it stops" if ports else "has no published ports"
            warn(f"container {name} {outcome}, because its record cannot be read: {describe(error)}")
        if ports:
            after.ports[instance.identity] = list(map(str, ports))
        members.append(Member(name, ipv4_addresses_of(instance.init), ports))
    try:
        if after != before:
            write_atomically(_LAST_READ, stored.dump(after, version=1), mode=0o600)
    except OSError as error:  # a full /run must not keep ports from being published
        warn(describe(error))
    return members
