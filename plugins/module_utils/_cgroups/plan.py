"""Decides what happens to each cgroup. Nothing here touches the host."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Mapping, NamedTuple, Sequence

from .hierarchies import is_within
from .model import Cgroup, Keep, Occupant, Role


class Home(NamedTuple):
    """Where a pinning process belongs."""

    unit: str | None
    paths: Mapping[str, str]  # a hierarchy's controllers -> cgroup


class Pin(NamedTuple):
    occupant: Occupant
    home: Home | None = None
    obstacle: str | None = None  # why it cannot be moved


@dataclass
class Plan:
    kind: str
    remove: list[Cgroup] = field(default_factory=list)  # inner cgroups come before those that hold them
    pinned: dict[Cgroup, list[Pin]] = field(default_factory=dict)  # those that are in `remove` too are moved out of
    kept: dict[Cgroup, Keep] = field(default_factory=dict)
    occupied: Mapping[Cgroup, Sequence[Occupant]] = field(default_factory=dict)


def off_limits(cgroup: Cgroup, exclude: Sequence[str], *, any_mounted: bool) -> Keep | None:
    for glob in exclude:
        if any(fnmatchcase(name, glob) for name in (*cgroup.owners, cgroup.name)):
            return Keep(f"excluded by {glob!r}", in_use=True)
    if any_mounted:
        for place in cgroup.places():
            if any(is_within(mounted, place.path) for mounted in place.hierarchy.mounted):
                return Keep(f"a mount refers to {place.directory}, or to a cgroup in it")
    return None


def make_plan(
    kind: str,
    found: Sequence[Cgroup],
    *,
    kept: Mapping[Cgroup, Keep],
    occupied: Mapping[Cgroup, Sequence[Occupant]],
    pins: Mapping[Cgroup, list[Pin]],
    move: bool,
) -> Plan:
    plan = Plan(kind, occupied=occupied)
    going: dict[str, Cgroup] = {}
    for cgroup in found:
        if cgroup in kept:
            plan.kept[cgroup] = kept[cgroup]
        elif cgroup not in occupied:
            going[cgroup.name] = cgroup
        elif cgroup.role is not Role.MONITOR:
            plan.kept[cgroup] = Keep("processes still run in it")
        else:
            plan.pinned[cgroup] = pins[cgroup]
            if move and not any(pin.obstacle for pin in pins[cgroup]):
                going[cgroup.name] = cgroup

    plan.remove = [cgroup for cgroup in going.values() if not cgroup.nested]
    gone = {cgroup.name for cgroup in plan.remove}
    holders = [cgroup for cgroup in going.values() if cgroup.nested]
    while ready := [cgroup for cgroup in holders if gone.issuperset(cgroup.nested)]:
        plan.remove += ready
        gone.update(cgroup.name for cgroup in ready)
        holders = [cgroup for cgroup in holders if cgroup.name not in gone]
    for cgroup in holders:
        if cgroup not in plan.pinned:
            plan.kept[cgroup] = Keep(f"it holds {min(set(cgroup.nested) - gone)}, which stays")
    return plan
