"""Parses published ports in Docker's syntax, and lists the ports on which the host's own programs listen."""

from __future__ import annotations

import ipaddress
import os
import re
import struct
from typing import Any, Mapping, NamedTuple

from .._host.errors import BerthError
from .._host.processes import read_proc

_RANGE = r"([0-9]{1,5})(?:-([0-9]{1,5}))?"
_PORT = re.compile(rf"(?:([0-9.]+):)?{_RANGE}:{_RANGE}(?:/(tcp|udp))?", re.IGNORECASE)
_SYNTAX = '"[ADDRESS:]HOST_PORT:PORT[/udp]", such as "8080:80"'
_LONGEST_SHIFT = 1000  # a range that maps to different numbers needs one rule per port
_FROM = " from "  # in a stored port, before the clients. A release without allow_from cannot parse that.


class Port(NamedTuple):
    address: str  # of the host; empty for all
    outer: range
    inner: range
    protocol: str
    allow_from: tuple[str, ...] = ()  # the clients' subnets; empty to follow the host's firewall

    def __str__(self) -> str:
        text = ":".join(filter(None, (self.address, span(self.outer), span(self.inner))))
        return text if self.protocol == "tcp" else f"{text}/{self.protocol}"

    @property
    def stored(self) -> str:
        return f"{self}{_FROM}{','.join(self.allow_from)}" if self.allow_from else str(self)

    def part(self, first: int, stop: int) -> Port:
        """The port with only these of its host's numbers."""
        shift = self.inner.start - self.outer.start
        return self._replace(outer=range(first, stop), inner=range(first + shift, stop + shift))

    @property
    def on_loopback(self) -> bool:
        return self.address.startswith("127.")

    def overlaps(self, other: Port) -> bool:
        same_address = self.address == other.address or not (self.address and other.address)
        same_number = self.outer.start < other.outer.stop and other.outer.start < self.outer.stop
        return self.protocol == other.protocol and same_address and same_number


def span(numbers: range, separator: str = "-") -> str:
    return str(numbers[0]) if len(numbers) == 1 else f"{numbers[0]}{separator}{numbers[-1]}"


def parse_port(entry: object) -> Port:
    """Parses an entry of the option: a string, or a mapping with `port` and `allow_from`."""
    if not isinstance(entry, Mapping):
        return _parse_text(entry)
    if "port" not in entry or set(entry) - {"port", "allow_from"}:
        raise BerthError(
            f"ports: an entry has the keys {', '.join(map(str, entry)) or '(none)'}, and takes only port and "
            'allow_from, as in {port: "5432:5432", allow_from: [192.0.2.0/24]}'
        )
    port = _parse_text(entry["port"])
    return port._replace(allow_from=_parse_clients(entry["allow_from"], port)) if "allow_from" in entry else port


def as_entry(stored: str) -> Any:
    """A stored port, as the option spells it."""
    text, restricted, clients = stored.partition(_FROM)
    return {"port": text, "allow_from": clients.split(",")} if restricted else text


def parse_stored_port(stored: str) -> Port:
    return parse_port(as_entry(stored))


def _parse_clients(value: object, port: Port) -> tuple[str, ...]:
    if port.on_loopback:
        raise BerthError(f"ports: only the host reaches {port}, so the port takes no allow_from")
    clients = [value] if isinstance(value, str) else value
    if not (clients and isinstance(clients, list)):
        raise BerthError(
            f"ports: allow_from of {port} must list addresses or subnets, and is {value!r}; for every client write "
            "[0.0.0.0/0], and for the host alone publish the port on 127.0.0.1"
        )
    try:
        return tuple(map(str, sorted({ipaddress.IPv4Network(str(client).strip()) for client in clients})))
    except ValueError as error:
        raise BerthError(f"ports: allow_from of {port} takes IPv4 addresses and subnets: {error}") from None


def _parse_text(value: object) -> Port:
    if not isinstance(value, str):
        raise BerthError(f"ports: {value!r} is not a string (YAML reads 2222:22 as a number); quote it, as {_SYNTAX}")
    match = _PORT.fullmatch(value.strip())
    if not match:
        cause = "only IPv4 addresses are supported; " if "[" in value else ""
        raise BerthError(f"ports: {value!r} is malformed; {cause}write {_SYNTAX}")
    outer, inner = (range(int(match[first]), int(match[first + 1] or match[first]) + 1) for first in (2, 4))
    if not all(1 <= numbers.start < numbers.stop <= 65536 for numbers in (outer, inner)):
        raise BerthError(f"ports: {value!r} needs numbers from 1 to 65535, and a range must be ascending")
    if len(outer) != len(inner):
        raise BerthError(f"ports: the two ranges of {value!r} must have the same length")
    if outer != inner and len(outer) > _LONGEST_SHIFT:
        raise BerthError(f"ports: {value!r} has over {_LONGEST_SHIFT} ports, so both ranges must be the same")
    try:
        address = ipaddress.IPv4Address(match[1] or "0.0.0.0")
    except ValueError:
        raise BerthError(f"ports: {match[1]!r} in {value!r} is not an IPv4 address") from None
    return Port("" if address.is_unspecified else str(address), outer, inner, (match[6] or "tcp").lower())


def listeners() -> list[Port]:
    """Every port on which a host program accepts IPv4, as a Port that maps to itself."""
    found = []
    for table, state in (("tcp", "0A"), ("tcp6", "0A"), ("udp", "07"), ("udp6", "07")):
        # An IPv6 socket counts if it is bound to all addresses, or to an IPv4-mapped address.
        row = rf"^ *\d+: (?:0{{24}}(?=0{{8}})|0{{16}}FFFF0000)?(\w{{8}}):(\w{{4}}) \w+:0000 {state} "
        for packed, digits in re.findall(row, read_proc(os.getpid(), f"net/{table}"), re.MULTILINE):
            address, number = ipaddress.IPv4Address(struct.pack("=I", int(packed, 16))), int(digits, 16)
            numbers = range(number, number + 1)
            found.append(Port("" if address.is_unspecified else str(address), numbers, numbers, table[:3]))
    return found
