"""Static addresses that something else already has, or could be given."""

from __future__ import annotations

import ipaddress
import os
import re
from contextlib import suppress
from typing import Iterator, Sequence

from .._host.errors import BerthError
from .._host.files import read_text
from .._host.processes import command_line
from .guest_network import statics_of
from .host import Host
from .instances import addresses_of
from .nics import field_of, read_nics
from .observe import Actual, Survey, defined_in
from .outcome import Outcome
from .plan import Step


def check_addresses(outcomes: Sequence[Outcome], host: Host) -> None:
    """Raises for a clash. An address that a container already has is not judged again."""
    claims: dict[tuple[str, str], Outcome] = {}
    for outcome in outcomes:
        settings = outcome.plan.settings
        for static in statics_of(settings.config) if settings and outcome.wanted.names_network else ():
            for address in static.addresses:
                if (static.link, address) in claims and Step.DESTROY not in outcome.plan.steps:
                    names = f"{claims[static.link, address].wanted.name} and {outcome.wanted.name}"
                    raise BerthError(f"the address {address} is given twice on {static.link}: to {names}")
                claims[static.link, address] = outcome
    new = {claim: outcome for claim, outcome in claims.items() if claim not in set(_held(outcome.before, live=False))}
    if not new:
        return

    # Those that this task removes or gives another network make way.
    moving = {o.wanted.location.key for o in outcomes if o.wanted.names_network or Step.DESTROY in o.plan.steps}
    folders = {host.default_path, *(outcome.wanted.location.lxc_path for outcome in outcomes)}
    others = [location for folder in sorted(folders) for location in defined_in(folder) if location.key not in moving]
    survey = Survey(others, host)
    holders = {}
    for location in others:
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            holders.update(dict.fromkeys(_held(survey.observe(location), live=True), f"the container {location.name}"))
    own, pool = addresses_of(os.getpid()), dhcp_pool()
    for (link, address), outcome in new.items():
        holder = "the host itself" if address in own else holders.get((link, address))
        if holder:
            raise BerthError(f"container {outcome.wanted.name!r}: the address {address} is in use by {holder}")
        if pool and ":" not in address and pool[0] <= ipaddress.IPv4Address(address) <= pool[1]:
            outcome.warnings.append(
                f"{address} lies in the bridge's DHCP range ({pool[0]} to {pool[1]}), so another container may be "
                "given it; choose one outside, or narrow the range with lxc_host_dhcp_range"
            )


def dnsmasq_arguments() -> list[str]:
    """Those of the dnsmasq that lxc-net runs; none if it does not."""
    pid = (read_text("/run/lxc/dnsmasq.pid") or "").strip()
    argv = command_line(int(pid)) if pid.isdigit() else []
    return argv if argv and "dnsmasq" in argv[0] else []


def dhcp_pool() -> tuple[ipaddress.IPv4Address, ipaddress.IPv4Address] | None:
    found = re.search(r"--dhcp-range[ =](\d+\.\d+\.\d+\.\d+),(\d+\.\d+\.\d+\.\d+)", " ".join(dnsmasq_arguments()))
    return (ipaddress.IPv4Address(found.group(1)), ipaddress.IPv4Address(found.group(2))) if found else None


def _held(actual: Actual, *, live: bool) -> Iterator[tuple[str, str]]:
    if actual.config is None:
        return
    for static in statics_of(actual.config):
        yield from ((static.link, address) for address in static.addresses)
    for nic in read_nics(actual.config).values() if live else ():
        yield from ((field_of(nic, "link"), address) for address in actual.addresses)
