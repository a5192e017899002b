"""Lists and deletes the kernel's tracked TCP connections and UDP flows, through netlink."""

from __future__ import annotations

import ipaddress
import socket
import struct
from contextlib import suppress
from typing import Iterable, Iterator, NamedTuple

NETLINK_NETFILTER = 12
# From linux/netlink.h and linux/netfilter/nfnetlink_conntrack.h.
_ERROR, _DONE, _GET, _DELETE = 2, 3, 0x101, 0x102
_REQUEST, _ACK, _DUMP, _NESTED = 0x1, 0x4, 0x300, 0x8000
_ORIGINAL, _REPLY, _PROTOCOL_INFO, _ZONE = 1, 2, 4, 18
_TCP_ESTABLISHED = b"\3"
_PROTOCOLS: dict[int, str] = {socket.IPPROTO_TCP: "tcp", socket.IPPROTO_UDP: "udp"}
_HEADER = struct.Struct("=IHH8x")


class Flow(NamedTuple):
    protocol: str
    client: tuple[str, int]
    asked: tuple[str, int]  # the address and port that the client sends to
    served: tuple[str, int]  # where the packets are delivered
    seen_as: tuple[str, int]  # the client, after NAT
    key: bytes = b""  # the attributes that identify the entry to the kernel


def read_flows(family: int = socket.AF_INET) -> list[Flow]:
    """The UDP flows and the established TCP connections. AF_UNSPEC gives those of IPv4 and IPv6."""
    with _connect() as kernel:
        return list(filter(None, map(_flow, _request(kernel, _GET, _DUMP, family))))


def delete_flows(flows: Iterable[Flow]) -> None:
    """Deletes entries of IPv4."""
    with _connect() as kernel:
        for flow in flows:
            with suppress(FileNotFoundError):  # the flow has ended in the meantime
                list(_request(kernel, _DELETE, _ACK, socket.AF_INET, flow.key))


def _connect() -> socket.socket:
    kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
    kernel.settimeout(60)
    return kernel


def _request(kernel: socket.socket, kind: int, flags: int, family: int, body: bytes = b"") -> Iterator[bytes]:
    """Sends a netlink request, and yields the attributes of each entry in the reply."""
    kernel.send(_HEADER.pack(20 + len(body), kind, _REQUEST | flags) + struct.pack("B3x", family) + body)
    while True:
        data = kernel.recv(65536)
        while data:
            length, answer, _flags = _HEADER.unpack_from(data)
            if answer in (_ERROR, _DONE):
                error = -struct.unpack_from("=i", data, _HEADER.size)[0]
                if error:
                    raise OSError(error, f"conntrack returned error {error}")
                return
            yield data[20:length]
            data = data[_aligned(length) :]


def _flow(entry: bytes) -> Flow | None:
    parts = _attributes(entry)
    protocol = _PROTOCOLS.get(_nested(parts[_ORIGINAL], 2, 1)[0])
    if not protocol or (protocol == "tcp" and _nested(parts.get(_PROTOCOL_INFO, b""), 1, 1) != _TCP_ESTABLISHED):
        return None
    zone = _attribute(_ZONE, parts[_ZONE]) if _ZONE in parts else b""
    key = _attribute(_ORIGINAL | _NESTED, parts[_ORIGINAL]) + zone
    return Flow(protocol, *_ends(parts[_ORIGINAL]), *_ends(parts[_REPLY]), key)


def _ends(direction: bytes) -> tuple[tuple[str, int], tuple[str, int]]:
    """The source and the destination of one direction of an entry."""
    parts = _attributes(direction)
    source, destination = (str(ipaddress.ip_address(each)) for _kind, each in sorted(_attributes(parts[1]).items()))
    ports = _attributes(parts[2])
    return (source, int.from_bytes(ports[2], "big")), (destination, int.from_bytes(ports[3], "big"))


def _nested(data: bytes, *kinds: int) -> bytes:
    for kind in kinds:
        data = _attributes(data).get(kind, b"")
    return data


def _attributes(data: bytes) -> dict[int, bytes]:
    found = {}
    while data:
        length, kind = struct.unpack_from("=HH", data)
        found[kind & ~_NESTED] = data[4:length]
        data = data[_aligned(length) :]
    return found


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), kind) + value.ljust(_aligned(len(value)), b"\0")


def _aligned(length: int) -> int:
    return (length + 3) & ~3
