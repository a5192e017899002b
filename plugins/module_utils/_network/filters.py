"""Traffic control filters on a bridge, for what must hold while the firewall's rules are flushed.

A filter belongs to the bridge's device, so it outlasts a flush, a reset of `forwarding` and a stopped service. It sees
only the frames between the bridge and the host, not the frames between two containers. The filters are classic BPF,
which needs no compiler and no further tc action in the kernel.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Iterator, NamedTuple, Sequence, Tuple

from .._host.commands import output_of, run, which
from .._host.errors import BerthError
from .._host.files import read_text
from .settings import Bridge
from .steps import Call, Command, SetKernelValue, Step

# A firewall rule puts this mark on the replies to the host's clients on 127.0.0.1. With br_netfilter, NAT has given
# such a reply its loopback address before the filter sees it. After a flush nothing is marked, and nothing passes.
LOOPBACK_REPLY = 0xBE
# From linux/filter.h, linux/pkt_cls.h and linux/if_ether.h.
_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_PROTOCOL, _MARK, _SOURCE, _DESTINATION = 0xFFFFF000, 0xFFFFF014, 0xFFF0000C, 0xFFF00010
_HAS_VLAN_TAG, _IPV6_SOURCE = 0xFFFFF030, 0xFFF00008
_NEXT_FILTER, _DROP = 0xFFFFFFFF, 2
_IPV4, _IPV6, _ARP, _VLAN_TAGS = 0x0800, 0x86DD, 0x0806, (0x8100, 0x88A8)
_ALL_BITS, _LOOPBACK, _LOOPBACK_MASK = 0xFFFFFFFF, 0x7F000000, 0xFF000000
_LINK_LOCAL, _LINK_LOCAL_MASK = 0xFE800000, 0xFFC00000

_Instruction = Tuple[int, int, int, int]


class Slot(NamedTuple):
    """A filter's place on a bridge."""

    preference: str
    handle: str  # the last byte is the format


_MAIN, CLOSING = Slot("10", "0xbe01"), Slot("11", "0xbf01")


class _Test(NamedTuple):
    """Gives the verdict if the masked field has the value or, with `unless`, if the field has another value."""

    verdict: int
    field: int
    value: int
    mask: int = _ALL_BITS
    unless: bool = False


class Filters(NamedTuple):
    """The bytecode of our filters on a bridge; empty where there is no filter."""

    ingress: str = ""
    egress: str = ""
    forwards: bool = True


def _checks(tests: Sequence[_Test]) -> list[_Instruction]:
    program = []
    for test in tests:
        program += [(_LOAD, 0, 0, test.field), (_AND, 0, 0, test.mask)]
        program += [(_IF_EQUAL, int(test.unless), int(not test.unless), test.value), (_RETURN, 0, 0, test.verdict)]
    return program


def _only_for(protocol: int, tests: Sequence[_Test], otherwise: int) -> list[_Instruction]:
    body = [*_checks(tests), (_RETURN, 0, 0, otherwise)]
    return [(_LOAD, 0, 0, _PROTOCOL), (_IF_EQUAL, 0, len(body), protocol), *body]


def _bytecode(tests: Sequence[_Test], otherwise: int, then: Sequence[_Instruction] = ()) -> str:
    """The program, as tc reads and prints it. The first test that applies decides."""
    program = [*_checks(tests), *then, (_RETURN, 0, 0, otherwise)]
    return ",".join([str(len(program)), *(" ".join(map(str, each)) for each in program)])


_REPLIES = _Test(_NEXT_FILTER, _MARK, LOOPBACK_REPLY)
_FROM_LOOPBACK = _Test(_DROP, _SOURCE, _LOOPBACK, _LOOPBACK_MASK)
_ARP_AND_IPV4 = (_Test(_NEXT_FILTER, _PROTOCOL, _ARP), _Test(_DROP, _PROTOCOL, _IPV4, unless=True))
LOOPBACK_GUARD = _bytecode(
    [
        # The kernel has removed one tag. It would remove further tags of VLAN 0 without asking the filter again.
        *(_Test(_DROP, _PROTOCOL, tag) for tag in _VLAN_TAGS),
        _Test(_NEXT_FILTER, _PROTOCOL, _IPV4, unless=True),
        _REPLIES,
        _FROM_LOOPBACK,
        _Test(_DROP, _DESTINATION, _LOOPBACK, _LOOPBACK_MASK),
    ],
    otherwise=_NEXT_FILTER,
)


def isolation_of(bridge: Bridge) -> Filters:
    """Containers reach only the host's address on the bridge, and only that address reaches them."""
    subnet = bridge.address.network
    to_subnet = _Test(_NEXT_FILTER, _DESTINATION, int(subnet.network_address), int(subnet.netmask))
    broadcast = _Test(_NEXT_FILTER, _DESTINATION, _ALL_BITS)
    return Filters(
        ingress=_bytecode([*_ARP_AND_IPV4, _REPLIES, _FROM_LOOPBACK, to_subnet, broadcast], otherwise=_DROP),
        egress=_bytecode([*_ARP_AND_IPV4, _Test(_NEXT_FILTER, _SOURCE, int(bridge.address.ip))], otherwise=_DROP),
        forwards=False,  # for a packet that another program's DNAT rule turns away from the host's address
    )


def closing_bytecode(bridge: Bridge) -> str:
    """For egress. IP packets pass if they have any mark, or come from the bridge's own link."""
    subnet = bridge.address.network
    # With br_netfilter, a packet that DNAT turns back to its own bridge gets here before the rule that marks it.
    from_subnet = _Test(_NEXT_FILTER, _SOURCE, int(subnet.network_address), int(subnet.netmask))
    link_local = _Test(_NEXT_FILTER, _IPV6_SOURCE, _LINK_LOCAL, _LINK_LOCAL_MASK)
    return _bytecode(
        # A VLAN on top of the bridge is another network.
        [_Test(_NEXT_FILTER, _MARK, 0, unless=True), _Test(_NEXT_FILTER, _HAS_VLAN_TAG, 1)],
        then=[
            *_only_for(_IPV4, [from_subnet, _Test(_NEXT_FILTER, _SOURCE, 0)], otherwise=_DROP),
            *_only_for(_IPV6, [link_local], otherwise=_DROP),
        ],
        otherwise=_NEXT_FILTER,
    )


def isolating_commands(bridge: Bridge) -> list[tuple[str, ...]]:
    """Each command can run again, and leaves no moment without a filter."""
    wanted = isolation_of(bridge)
    return [
        ("tc", "qdisc", "replace", "dev", bridge.name, "clsact"),
        attach_command(bridge.name, "egress", wanted.egress),
        attach_command(bridge.name, "ingress", wanted.ingress),
    ]


def read_filters(bridge: str) -> Filters | None:
    """None if the bridge does not exist."""
    forwarding = read_text(_forwarding(bridge))
    if forwarding is None:
        return None
    ingress = attached(bridge, "ingress")
    egress = attached(bridge, "egress") if ingress not in ("", LOOPBACK_GUARD) else ""
    return Filters(ingress, egress, forwarding != "0\n")


def plan_isolation(bridge: Bridge, present: Filters) -> Iterator[Step]:
    """Isolates the bridge, or ends the isolation of a bridge that now has NAT. Pure."""
    name, wanted = bridge.name, isolation_of(bridge)
    if not bridge.nat:
        if (present.ingress, present.egress) != (wanted.ingress, wanted.egress):
            yield Call(f"isolate {name}", partial(_run_all, isolating_commands(bridge)))
        if present.forwards:
            yield SetKernelValue(f"turn forwarding off for {name}", _forwarding(name), "0")
    elif present.ingress not in ("", LOOPBACK_GUARD):
        yield SetKernelValue(f"turn forwarding on for {name}", _forwarding(name), "1")
        if present.egress:
            yield Command(f"let the host forward to {name}", detach_command(name, "egress"))
        yield Command(f"end the isolation of {name}", attach_command(name, "ingress", LOOPBACK_GUARD))


def plan_loopback_guard(bridge: str, present: Filters) -> Iterator[Step]:
    """The filter of an isolated bridge guards the loopback too. Pure."""
    if not present.ingress:
        yield Call(f"guard the host's loopback against {bridge}", partial(_guard_loopback, bridge))


def _guard_loopback(bridge: str) -> None:
    if not which("tc"):
        raise BerthError("a port on 127.0.0.1 needs the program tc; install iproute2, or iproute-tc")
    # This fails if the bridge already has a qdisc for ingress, which serves as well.
    run(["tc", "qdisc", "add", "dev", bridge, "clsact"])
    output_of(attach_command(bridge, "ingress", LOOPBACK_GUARD))


def _run_all(commands: Sequence[Sequence[str]]) -> None:
    for argv in commands:
        output_of(argv)


def _place(bridge: str, direction: str, slot: Slot) -> tuple[str, ...]:
    return ("dev", bridge, direction, "protocol", "all", "pref", slot.preference, "handle", slot.handle, "bpf")


def attach_command(bridge: str, direction: str, bytecode: str, slot: Slot = _MAIN) -> tuple[str, ...]:
    return ("tc", "filter", "replace", *_place(bridge, direction, slot), "direct-action", "bytecode", bytecode)


def detach_command(bridge: str, direction: str, slot: Slot = _MAIN) -> tuple[str, ...]:
    return ("tc", "filter", "delete", *_place(bridge, direction, slot))


def attached(bridge: str, direction: str, slot: Slot = _MAIN) -> str:
    """The filter's bytecode; empty if the bridge has no such filter."""
    listing = run(["tc", "filter", "show", "dev", bridge, direction]).stdout if which("tc") else ""
    found = re.search(rf"handle {slot.handle} .*bytecode '([^']*)'", listing)
    return found[1] if found else ""


def _forwarding(bridge: str) -> str:
    return f"/proc/sys/net/ipv4/conf/{bridge}/forwarding"
