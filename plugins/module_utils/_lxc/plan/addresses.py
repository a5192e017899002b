"""Static addresses that something else already has, or could be given."""

from __future__ import annotations

import ipaddress
import os
from collections import defaultdict
from contextlib import suppress
from typing import Sequence, Tuple

from ..._formats.lxc_config import LxcConfig
from ..._host.bridges import dhcp_pool
from ..._host.errors import BerthError
from ..features.network.guest import statics_of
from ..features.network.nics import field_of, read_nics
from ..location import Location
from ..observe.containers import ABSENT, Survey, defined_in
from ..observe.host import Host
from ..observe.instances import addresses_of
from ..outcome import Outcome
from .existing import Plan, Step

Claim = Tuple[str, str]  # a link of the host, and an address on it


def check_addresses(outcomes: Sequence[Outcome], host: Host) -> None:
    """Raises for a clash of IP or MAC addresses. One that a container already has is not judged again."""
    claims: dict[Claim, Outcome] = {}
    for outcome in outcomes:
        if outcome.plan.settings and outcome.wanted.names_network and outcome.plan.state != ABSENT:
            for link, address in _configured(outcome.plan.settings.config):
                if (link, address) in claims:
                    names = f"{claims[link, address].wanted.name} and {outcome.wanted.name}"
                    raise BerthError(f"the address {address} is given twice on {link}: to {names}")
                claims[link, address] = outcome
    new = {claim: outcome for claim, outcome in claims.items() if claim not in _configured(outcome.before.config)}
    if not new:
        return

    holders, own, pool = _holders(outcomes, host), addresses_of(os.getpid()), dhcp_pool()
    for (link, address), outcome in new.items():
        others = [f"the container {o.name}" for o in holders[link, address] if o.key != outcome.wanted.location.key]
        for holder in ["the host itself"] if address in own else others:
            raise BerthError(f"container {outcome.wanted.name!r}: the address {address} is in use by {holder}")
        if pool and ":" not in address and pool[0] <= ipaddress.IPv4Address(address) <= pool[1]:
            outcome.warnings.append(
                f"{address} lies in the bridge's DHCP range ({pool[0]} to {pool[1]}), so another container may be "
                "given it; choose one outside, or narrow the range with lxc_host_dhcp_range"
            )


def _holders(outcomes: Sequence[Outcome], host: Host) -> dict[Claim, list[Location]]:
    """Who has each address once the task has run."""
    plans = {outcome.wanted.location.key: outcome.plan for outcome in outcomes}
    folders = {host.default_path, *(outcome.wanted.location.lxc_path for outcome in outcomes)}
    locations = [location for folder in sorted(folders) for location in defined_in(folder)]
    survey = Survey(locations, host)
    holders = defaultdict(list)
    for location in locations:
        plan = plans.get(location.key, Plan())
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            actual = survey.observe(location)
            held = (
                []
                if Step.DESTROY in plan.steps
                else _configured(plan.settings.config if plan.settings else actual.config)
            )
            if actual.config and not {Step.STOP, Step.RESTART} & set(plan.steps):
                links = {field_of(nic, "link") for nic in read_nics(actual.config).values()}
                held += [(link, address) for link in links for address in actual.addresses]
            for claim in held:
                holders[claim].append(location)
    return holders


def _configured(config: LxcConfig | None) -> list[Claim]:
    if config is None:
        return []
    macs = ((field_of(nic, "link"), field_of(nic, "hwaddr").lower()) for nic in read_nics(config).values())
    ips = [(static.link, address) for static in statics_of(config) for address in static.addresses]
    return ips + [(link, mac) for link, mac in macs if mac and "x" not in mac]
