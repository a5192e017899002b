"""The host's firewalls, each opened for the bridges by its own means."""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple, Sequence

from .firewalld import Bind, firewalld_chains, plan_firewalld, read_zones
from .openings import plan_openings
from .rulesets import Rulesets, read_rulesets
from .settings import Bridge
from .steps import Step
from .ufw import plan_ufw, read_ufw


class Firewalls(NamedTuple):
    rulesets: Rulesets
    ufw: str | None = None  # its stored rules, if it is enabled
    zones: Mapping[str, str] | None = None  # firewalld's files, if it runs


def read_firewalls() -> Firewalls:
    rulesets = read_rulesets()
    return Firewalls(rulesets, read_ufw(), read_zones() if firewalld_chains(rulesets) else None)


def plan_firewalls(bridges: Sequence[Bridge], firewalls: Firewalls) -> Iterator[Step | Bind]:
    # First, as the rules' positions are those that were read.
    yield from plan_openings(bridges, firewalls.rulesets, with_ufw=firewalls.ufw is not None)
    if firewalls.ufw is not None:
        yield from plan_ufw(bridges, firewalls.ufw)
    if firewalls.zones is not None:
        yield from plan_firewalld(bridges, firewalls.zones, firewalld_chains(firewalls.rulesets))
