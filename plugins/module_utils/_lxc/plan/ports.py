"""Refuses a port that the host or another container already has."""

from __future__ import annotations

from typing import Collection, Sequence, Tuple

from ..._host.errors import BerthError
from ..._network.ports import Port, parse_port
from ..features.ports import PORTS
from ..model import ABSENT, AddressFacts
from ..outcome import Outcome

Claim = Tuple[Port, Outcome]


def new_ports(outcomes: Sequence[Outcome]) -> list[Claim]:
    """The ports that the task gives to containers which lack them so far."""
    return [
        (port, outcome)
        for outcome in outcomes
        if outcome.plan.settings and outcome.plan.state != ABSENT
        for port in PORTS.wanted(outcome.wanted) or ()
        if str(port) not in outcome.before.record.ports
    ]


def publishes(outcomes: Sequence[Outcome]) -> bool:
    return any(PORTS.wanted(each.wanted) and each.plan.settings and each.plan.state != ABSENT for each in outcomes)


def check_ports(
    claims: Sequence[Claim], outcomes: Sequence[Outcome], facts: AddressFacts, listeners: Collection[Port]
) -> None:
    """Raises for a port that is taken once these plans have run. A stopped container keeps its ports."""
    records = {actual.location.key: (actual.location.name, actual.record) for actual in facts.containers}
    for outcome in (outcome for outcome in outcomes if not outcome.failure):
        if outcome.plan.state == ABSENT:
            records.pop(outcome.key, None)
        elif outcome.plan.settings:
            records[outcome.key] = outcome.wanted.name, outcome.plan.settings.record
    held = [(key, name, parse_port(text)) for key, (name, record) in records.items() for text in record.ports]
    for port, outcome in claims:
        subject = f"container {outcome.wanted.name!r}: the port {port}"
        if port.address and not port.on_loopback and port.address not in facts.own:
            raise BerthError(f"{subject} names an address that this host does not have")
        for key, name, other in held:
            if key != outcome.key and port.overlaps(other):
                raise BerthError(f"{subject} is taken by the container {name}, as {other}")
        for other in filter(port.overlaps, listeners):
            where = f"{other.address or '0.0.0.0'}:{other.outer[0]}"
            raise BerthError(f"{subject} is taken by a program of the host, on {where}; 'ss -tulpn' names it")
