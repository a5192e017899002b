"""Reads the host's firewalls, and plans the rules that each needs for the bridges."""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple, Sequence

from .accept_rules import plan_accept_rules
from .firewalld import firewalld_chains, plan_firewalld, read_zones
from .rulesets import Rulesets, read_rulesets
from .settings import Bridge
from .steps import Step
from .ufw import plan_ufw, read_ufw


class Firewalls(NamedTuple):
    rulesets: Rulesets
    ufw: str | None = None  # ufw's stored rules, if ufw is enabled
    zones: Mapping[str, str] | None = None  # firewalld's zone files, if firewalld is running


def read_firewalls() -> Firewalls:
    rulesets = read_rulesets()
    return Firewalls(rulesets, read_ufw(), read_zones() if firewalld_chains(rulesets) else None)


def plan_firewalls(bridges: Sequence[Bridge], firewalls: Firewalls) -> Iterator[Step]:
    # This comes first, because it inserts rules at the positions that were just read.
    yield from plan_accept_rules(bridges, firewalls.rulesets, with_ufw=firewalls.ufw is not None)
    if firewalls.ufw is not None:
        yield from plan_ufw(bridges, firewalls.ufw)
    if firewalls.zones is not None:
        yield from plan_firewalld(bridges, firewalls.zones, firewalld_chains(firewalls.rulesets))
