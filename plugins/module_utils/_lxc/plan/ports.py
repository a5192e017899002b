"""Refuses a port that the host or another container already has."""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations
from typing import Collection, Iterator, Sequence, Tuple

from ..._host.errors import BerthError
from ..._network.ports import Port, parse_port
from ..features.ports import PORTS
from ..model import ABSENT, Actual, AddressFacts
from ..outcome import Outcome
from ..record import Record
from ..steps import Rename
from .order import Order

Claim = Tuple[Port, Outcome]


def new_ports(outcomes: Sequence[Outcome]) -> list[Claim]:
    """The ports that the task, or a backup, gives to containers which lack them so far."""
    return [
        (port, outcome)
        for outcome in outcomes
        if outcome.plan.settings and outcome.plan.state != ABSENT
        for port in map(parse_port, _gained(outcome.plan.settings.record, _former(outcome).record))
    ]


def refuse_shared(outcomes: Sequence[Outcome]) -> None:
    """Raises if the task names a port twice, even for containers that both have it already."""
    staying = (each for each in outcomes if each.plan.settings and each.plan.state != ABSENT)
    named = [(port, each) for each in staying for port in PORTS.wanted(each.wanted) or ()]
    for (port, one), (other, two) in combinations(named, 2):
        if port.overlaps(other):
            names = f"{one.wanted.name} as {port}, and to {two.wanted.name} as {other}"
            raise BerthError(f"a port of the host is given twice: to {names}")


def order_port_handovers(claims: Sequence[Claim], outcomes: Sequence[Outcome], order: Order) -> None:
    """Has a container wait for the one that gives its port up, as a rollback takes that back. Not if the two swap."""
    for giver in outcomes if claims else ():
        for held in _readable(giver.before.record.ports):
            for taker in (taker for port, taker in claims if taker is not giver and port.overlaps(held)):
                if not order.waits_for(giver.key, taker.key):
                    order.add(taker.key, giver.key, relies=True)


def publishes(outcomes: Sequence[Outcome]) -> bool:
    named = (PORTS.wanted(each.wanted) and each.plan.settings and each.plan.state != ABSENT for each in outcomes)
    return any(named) or bool(new_ports(outcomes))


def check_ports(
    claims: Sequence[Claim], outcomes: Sequence[Outcome], facts: AddressFacts, listeners: Collection[Port]
) -> None:
    """Raises for a port that is taken once these plans have run. A stopped container keeps its ports."""
    records = {actual.location.key: (actual.location.name, actual.record) for actual in facts.containers}
    for outcome in (outcome for outcome in outcomes if not outcome.failure):
        if outcome.plan.state == ABSENT or outcome.plan.has(Rename):
            records.pop(_former(outcome).location.key, None)
        if outcome.plan.state != ABSENT and outcome.plan.settings:
            records[outcome.key] = outcome.wanted.name, outcome.plan.settings.record
    held = [(key, name, port) for key, (name, record) in records.items() for port in _readable(record.ports)]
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


def _readable(texts: Sequence[str]) -> Iterator[Port]:
    """An entry that an edit by hand has spoilt holds no port, and must not stand in the way of other containers."""
    for text in texts:
        with suppress(BerthError):
            yield parse_port(text)


def _former(outcome: Outcome) -> Actual:
    """The container before the task, under whichever name."""
    return next((step.old for step in outcome.plan.steps if isinstance(step, Rename)), outcome.before)


def _gained(now: Record, before: Record) -> list[str]:
    return [text for text in now.ports if text not in before.ports]
