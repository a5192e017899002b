"""Deletes the conntrack entries of UDP flows that do not reach their published port.

NAT is decided by a flow's first packet. A client that sends continuously, such as a VPN or a logger, would keep the
decision made while the container was stopped or had another address.
"""

from __future__ import annotations

import socket
import struct
from contextlib import suppress
from typing import Collection, Iterator, NamedTuple, Sequence

from .rules import Publication

NETLINK_NETFILTER = 12
# From linux/netlink.h and linux/netfilter/nfnetlink_conntrack.h.
_ERROR, _DONE, _GET, _DELETE = 2, 3, 0x101, 0x102
_REQUEST, _ACK, _DUMP, _NESTED = 0x1, 0x4, 0x300, 0x8000
_ORIGINAL, _REPLY, _ZONE = 1, 2, 18
_HEADER = struct.Struct("=IHH8x")


class Flow(NamedTuple):
    asked: tuple[str, int]  # the address and port that the client sends to
    served: tuple[str, int]  # where the packets are delivered


def forget_flows(published: Sequence[Publication], own_addresses: Collection[str]) -> None:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER) as kernel:
        kernel.settimeout(60)
        flows = filter(None, map(_udp_flow, _request(kernel, _GET, _DUMP)))
        for key in [key for flow, key in flows if misses(flow, published, own_addresses)]:
            with suppress(FileNotFoundError):  # the flow has ended in the meantime
                list(_request(kernel, _DELETE, _ACK, key))


def misses(flow: Flow, published: Sequence[Publication], own_addresses: Collection[str]) -> bool:
    """Whether the flow is addressed to one of these UDP ports, but is delivered elsewhere."""
    address, number = flow.asked
    for port, _bridge, target, *_rest in published:
        if number in port.outer and address in ([port.address] if port.address else own_addresses):
            return flow.served != (target, port.inner[port.outer.index(number)])
    return False


def _request(kernel: socket.socket, kind: int, flags: int, body: bytes = b"") -> Iterator[bytes]:
    """Sends a netlink request, and yields the attributes of each entry in the reply."""
    kernel.send(_HEADER.pack(20 + len(body), kind, _REQUEST | flags) + struct.pack("B3x", socket.AF_INET) + body)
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


def _udp_flow(entry: bytes) -> tuple[Flow, bytes] | None:
    """The flow, and the attributes that identify it to the kernel; None unless the entry is for UDP."""
    parts = _attributes(entry)
    (to, to_ports), (back, back_ports) = (
        (_attributes(sides[1]), _attributes(sides[2])) for sides in map(_attributes, (parts[_ORIGINAL], parts[_REPLY]))
    )
    if to_ports[1][0] != socket.IPPROTO_UDP:
        return None
    asked = socket.inet_ntoa(to[2]), int.from_bytes(to_ports[3], "big")
    served = socket.inet_ntoa(back[1]), int.from_bytes(back_ports[2], "big")
    zone = _attribute(_ZONE, parts[_ZONE]) if _ZONE in parts else b""
    return Flow(asked, served), _attribute(_ORIGINAL | _NESTED, parts[_ORIGINAL]) + zone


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
