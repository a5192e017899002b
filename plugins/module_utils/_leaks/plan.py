"""Decides what happens to each cgroup. Nothing here touches the host."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Mapping, NamedTuple, Sequence

from .._host.paths import is_within
from .model import Cgroup, Keep, Occupant, Role


class Destination(NamedTuple):
    """Where a pinning process belongs."""

    unit: str | None
    paths: Mapping[str, str]  # a hierarchy's controllers -> cgroup


class Pin(NamedTuple):
    occupant: Occupant
    destination: Destination | None = None
    obstacle: str | None = None  # why it cannot be moved


@dataclass(frozen=True)
class ObservedCgroups:
    """The cgroups of one kind, and their observed state."""

    kind: str
    found: Sequence[Cgroup] = ()
    kept: Mapping[Cgroup, Keep] = field(default_factory=dict)  # in use by their owner, or excluded by the task
    occupied: Mapping[Cgroup, Sequence[Occupant]] = field(default_factory=dict)
    pins: Mapping[Cgroup, list[Pin]] = field(default_factory=dict)  # of each occupied monitor that is not kept


@dataclass
class Plan:
    kind: str
    remove: list[Cgroup] = field(default_factory=list)  # inner cgroups come before their parents
    pinned: dict[Cgroup, list[Pin]] = field(default_factory=dict)  # if also in `remove`, the processes are moved out
    kept: dict[Cgroup, Keep] = field(default_factory=dict)
    occupied: Mapping[Cgroup, Sequence[Occupant]] = field(default_factory=dict)


def excluded_or_mounted(cgroup: Cgroup, exclude: Sequence[str], *, any_mounted: bool) -> Keep | None:
    for glob in exclude:
        if any(fnmatchcase(name, glob) for name in (*cgroup.owners, cgroup.name)):
            return Keep(f"excluded by {glob!r}", in_use=True)
    if any_mounted:
        for place in cgroup.places():
            if any(is_within(mounted, place.path) for mounted in place.hierarchy.mounted):
                return Keep(f"a mount refers to {place.directory}, or to a cgroup below it")
    return None


def make_plan(seen: ObservedCgroups, *, move: bool) -> Plan:
    kept, occupied, pins = seen.kept, seen.occupied, seen.pins
    plan = Plan(seen.kind, occupied=occupied)
    empty_or_movable: list[Cgroup] = []
    for cgroup in seen.found:
        if cgroup in kept:
            plan.kept[cgroup] = kept[cgroup]
        elif cgroup not in occupied:
            empty_or_movable.append(cgroup)
        elif cgroup.role is not Role.MONITOR:
            plan.kept[cgroup] = Keep("processes still run in the cgroup")
        else:
            plan.pinned[cgroup] = pins[cgroup]
            if not any(pin.obstacle for pin in pins[cgroup]):
                empty_or_movable.append(cgroup)

    plan.remove, held = _removal_order(empty_or_movable)
    for cgroup, reason in held.items():
        if cgroup in plan.pinned:  # a move would not free the cgroup
            plan.pinned[cgroup] = [pin._replace(obstacle=reason) for pin in pins[cgroup]]
    if plan.pinned and not move:
        plan.remove, held = _removal_order([cgroup for cgroup in empty_or_movable if cgroup not in plan.pinned])
    plan.kept.update({cgroup: Keep(reason) for cgroup, reason in held.items() if cgroup not in plan.pinned})
    return plan


def _removal_order(going: Sequence[Cgroup]) -> tuple[list[Cgroup], dict[Cgroup, str]]:
    """The cgroups to remove, in order, and the reason for each cgroup that contains a kept cgroup."""
    remove = [cgroup for cgroup in going if not cgroup.nested]
    gone = {cgroup.name for cgroup in remove}
    holders = [cgroup for cgroup in going if cgroup.nested]
    while ready := [cgroup for cgroup in holders if gone.issuperset(cgroup.nested)]:
        remove += ready
        gone.update(cgroup.name for cgroup in ready)
        holders = [cgroup for cgroup in holders if cgroup.name not in gone]
    return remove, {
        cgroup: f"the cgroup contains {min(set(cgroup.nested) - gone)}, which is kept" for cgroup in holders
    }
