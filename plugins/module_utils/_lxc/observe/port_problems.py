"""Reports the problems that have arisen with the containers' ports since the ports were published."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Iterator, Mapping, Sequence

from ..._host.errors import BerthError, describe
from ..._host.findings import Finding
from ..._host.wording import shortened
from ..._network.port_findings import read_port_users
from ..._network.ports import Port, parse_stored_port
from ..._network.unit import UNIT, is_older_than
from ..._network.unpublished import read_unpublished
from ..features.ports import PORTS
from ..location import Location
from ..outcome import Outcome
from ..record import FORMAT

_MOST_WARNINGS = 5


def port_findings(ports: Mapping[Location, Sequence[Port]]) -> Iterator[tuple[Location, Finding]]:
    users, unpublished, outdated = read_port_users(), read_unpublished(), is_older_than(FORMAT)
    for location, own in ports.items():
        if reason := unpublished.get(location.key):
            fix = f"publish fewer ports, or see 'journalctl -u {UNIT}'"
            yield location, Finding("ports_unpublished", location.name, f"the ports are not published: {reason}", fix)
        if outdated and (port := next(users.narrowed(own), None)):
            reason = f"the port {port} is open to all despite a firewall rule, as {UNIT} is of an older release"
            yield location, Finding("port_too_wide", location.name, reason, "run the provision playbook")
        else:
            yield from ((location, finding) for finding in users.findings(location.name, own))


def report_port_problems(outcomes: Sequence[Outcome]) -> None:
    """Warns of each problem. A container fails if the task names its ports, and they could not be published."""
    sound = {each.location: each for each in outcomes if not each.failure}
    ports = {location: _ports_of(outcome) for location, outcome in sound.items()}
    if os.geteuid() or not any(ports.values()):
        return
    warnings: dict[Location, list[str]] = {location: [] for location in sound}
    try:
        for location, finding in port_findings({location: own for location, own in ports.items() if own}):
            outcome, text = sound[location], f"{finding.reason}; {finding.cure}"
            if finding.code != "ports_unpublished" or not (outcome.after or PORTS.wanted(outcome.wanted)):
                warnings[location].append(text)
            elif outcome.after or not outcome.plan.actions:  # in check mode, a planned change may be the fix
                outcome.failure = text
    except (BerthError, OSError) as error:
        warnings = {
            location: [f"could not check the ports: {describe(error)}"] for location in ports if ports[location]
        }
    for location, texts in warnings.items():
        sound[location].warnings += shortened(texts, _MOST_WARNINGS)


def _ports_of(outcome: Outcome) -> list[Port]:
    ports = []
    for text in (outcome.after or (outcome.predicted() if outcome.plan.actions else outcome.before)).record.ports:
        with suppress(BerthError):  # the service reports an entry that was damaged by hand
            ports.append(parse_stored_port(text))
    return ports
