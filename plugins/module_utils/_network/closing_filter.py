"""Keeps a closed bridge closed while the rules of closing.py are flushed.

The last of those rules marks each packet that leaves for a closed bridge. A filter on the bridge drops the packets
without a mark, so after a flush nothing is forwarded to the bridge until the rules are back.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence

from .._host.commands import output_of, run, which
from .._host.errors import BerthError, describe
from .._host.paths import exists
from .filters import CLOSING, attach_command, attached, closing_bytecode, detach_command
from .settings import Bridge
from .steps import Call, Command, Step


class Egress(NamedTuple):
    """What a bridge has of traffic control."""

    qdisc: str = ""  # clsact, or ingress, which has no place for a filter of outgoing packets
    bytecode: str = ""  # of the closing filter


def read_egress(bridges: Sequence[Bridge]) -> dict[str, Egress]:
    """For those of the bridges that exist, and for any other bridge that may have the filter from earlier settings."""
    listing = run(["tc", "qdisc", "show"]).stdout if which("tc") else ""
    qdiscs = {name: kind for kind, name in re.findall(r"^qdisc (clsact|ingress) \S+ dev (\S+)", listing, re.MULTILINE)}
    return {
        name: Egress(qdiscs.get(name, ""), attached(name, "egress", CLOSING) if qdiscs.get(name) == "clsact" else "")
        for name in sorted({*qdiscs, *(bridge.name for bridge in bridges)})
        if exists(f"/sys/class/net/{name}/bridge")
    }


def plan_detaching(marked: Sequence[Bridge], present: Mapping[str, Egress]) -> Iterator[Step]:
    """Must run before the rule that marks a bridge's packets is removed. Pure."""
    for name, egress in present.items():
        if egress.bytecode and name not in (bridge.name for bridge in marked):
            yield Command(f"remove the filter that closes {name}", detach_command(name, "egress", CLOSING))


def plan_attaching(
    marked: Sequence[Bridge], present: Mapping[str, Egress], warn: Callable[[str], None]
) -> Iterator[Step]:
    """Must run after the rules that mark the bridges' packets are loaded. Pure."""
    for bridge in marked:
        egress = present.get(bridge.name)
        if egress and egress.qdisc != "ingress" and egress.bytecode != closing_bytecode(bridge):
            yield Call(f"attach the filter that closes {bridge.name}", partial(_attach, bridge, warn))


def _attach(bridge: Bridge, warn: Callable[[str], None]) -> None:
    """The rules close the bridge without the filter too, so a host that cannot have the filter does not fail."""
    try:
        output_of(["tc", "qdisc", "replace", "dev", bridge.name, "clsact"])
        output_of(attach_command(bridge.name, "egress", closing_bytecode(bridge), CLOSING))
    except (BerthError, OSError) as error:
        warn(
            f"a flush of the firewall would open {bridge.name} to neighbours with a route ({describe(error)}); "
            "install tc, and the kernel modules sch_ingress and cls_bpf"
        )
