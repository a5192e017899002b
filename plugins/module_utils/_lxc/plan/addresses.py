"""Refuses an IP or MAC address that something else already has."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from typing import Mapping, Sequence, Tuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..features.network.feature import manages_network
from ..features.network.nics import field_of, read_nics
from ..features.network.statics import static_nics
from ..location import Location
from ..model import ABSENT, Actual, AddressFacts
from ..outcome import Outcome
from ..steps import Configure, Create, Destroy, Plan, Restart, Stop
from .order import Order

Claim = Tuple[str, str]  # a link of the host, and an address on it


def new_claims(outcomes: Sequence[Outcome]) -> dict[Claim, Outcome]:
    """The addresses that the task gives to containers which lack them so far. Raises if it gives one twice."""
    claims: dict[Claim, Outcome] = {}
    for outcome in outcomes:
        plan, managed = outcome.plan, manages_network(outcome.wanted)
        if plan.settings and (managed or plan.has(Configure, Create)) and plan.state != ABSENT:
            # An address can also come with `config`, a clone, a backup, default.conf or an include.
            had = () if managed else _configured(outcome.before.config)
            for link, address in (claim for claim in _configured(plan.settings.config) if claim not in had):
                if (link, address) in claims:
                    names = f"{claims[link, address].wanted.name} and {outcome.wanted.name}"
                    raise BerthError(f"the address {address} is given twice on {link}: to {names}")
                claims[link, address] = outcome
    return {claim: outcome for claim, outcome in claims.items() if claim not in _configured(outcome.before.config)}


def check_claims(claims: Mapping[Claim, Outcome], plans: Mapping[str, Plan], facts: AddressFacts) -> None:
    """Raises for an address that is in use once these plans have run, and warns of one that DHCP may give out."""
    holders, pools = _holders(facts.containers, plans), facts.dhcp_pools or {}
    for (link, address), outcome in claims.items():
        own = (outcome.key, outcome.wanted.location.sibling(outcome.wanted.renamed_from).key)
        others = [f"the container {other.name}" for other in holders[link, address] if other.key not in own]
        for holder in ["the host itself"] if address in facts.own else others:
            raise BerthError(f"container {outcome.wanted.name!r}: the address {address} is in use by {holder}")
        for variable, (first, last) in pools.items():
            if ":" not in address and first <= ipaddress.IPv4Address(address) <= last:
                outcome.warnings.append(
                    f"{address} lies in the bridge's DHCP range ({first} to {last}), so another container may be "
                    f"given it; choose one outside, or narrow the range with {variable}"
                )


def order_handovers(claims: Mapping[Claim, Outcome], outcomes: Sequence[Outcome], order: Order) -> None:
    """Has a container wait for the one that gives its address up, unless the two swap."""
    for outcome in outcomes:
        for taker in (claims[claim] for claim in _configured(outcome.before.config) if claim in claims):
            if not order.waits_for(outcome.key, taker.key):
                order.add(taker.key, outcome.key, relies=True)


def changing_addresses(outcomes: Sequence[Outcome]) -> set[str]:
    """What the task holds a claim on: the addresses that it gives out, and those that a rollback would take back."""
    changing: set[Claim] = set()
    for outcome in (each for each in outcomes if each.plan.settings and each.plan.actions):
        settings, previous = outcome.plan.settings, outcome.plan.previous or outcome.before.config
        changing |= set(_configured(settings.config if settings else None)) ^ set(_configured(previous))
    return {f"the address {address} on {link}" for link, address in changing}


def taken_address(config: LxcConfig, location: Location, facts: AddressFacts) -> str:
    """Says which other container has an address of this config; empty if none has."""
    holders = _holders(facts.containers, {})
    others = ((claim, other) for claim in _configured(config) for other in holders[claim] if other.key != location.key)
    return next((f"its address {address} now belongs to {other.name}" for (_link, address), other in others), "")


def _holders(containers: Sequence[Actual], plans: Mapping[str, Plan]) -> dict[Claim, list[Location]]:
    holders = defaultdict(list)
    for actual in containers:
        plan = plans.get(actual.location.key, Plan())
        removed = plan.has(Destroy) and plan.state == ABSENT
        held = [] if removed else _configured(plan.settings.config if plan.settings else actual.config)
        if actual.config and not plan.has(Stop, Restart):
            links = {field_of(nic, "link") for nic in read_nics(actual.config).values()}
            held += [(link, address) for link in links for address in actual.addresses]
        for claim in held:
            holders[claim].append(actual.location)
    return holders


def _configured(config: LxcConfig | None) -> list[Claim]:
    if config is None:
        return []
    macs = ((field_of(nic, "link"), field_of(nic, "hwaddr").lower()) for nic in read_nics(config).values())
    ips = [(nic.link, address) for nic in static_nics(config) for address in nic.addresses]
    return ips + [(link, mac) for link, mac in macs if mac and "x" not in mac]
