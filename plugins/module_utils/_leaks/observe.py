"""Finds the cgroups of one kind, and the reasons to keep each cgroup."""

from __future__ import annotations

from typing import Sequence

from . import tree
from .destinations import Destinations, obstacle
from .model import Cgroup, CgroupDir, Keep, Kind, Occupant, Role
from .plan import ObservedCgroups, Pin, excluded_or_mounted
from .search import search


def observe(kind: Kind, roots: Sequence[CgroupDir], exclude: Sequence[str]) -> ObservedCgroups:
    found = search(roots, kind)
    if not found:
        return ObservedCgroups(kind.name)
    kind.observe(found)
    any_mounted = any(root.hierarchy.mounted for root in roots)
    present = []
    kept: dict[Cgroup, Keep] = {}
    occupied: dict[Cgroup, list[Occupant]] = {}
    for cgroup in found:
        keep = kind.in_use(cgroup)
        if not keep:
            keep = excluded_or_mounted(cgroup, exclude, any_mounted=any_mounted)
            try:
                places = tree.own_places(cgroup)
                if not places and not keep:
                    continue
                if inside := tree.occupants(places):
                    occupied[cgroup] = inside
            except OSError as error:
                keep = Keep(f"the cgroup cannot be read: {error.strerror}")
        present.append(cgroup)
        if keep:
            kept[cgroup] = keep
    kept = {**kind.spared_by(occupied, present), **kept}

    pinned = [cgroup for cgroup in occupied if cgroup.role is Role.MONITOR and cgroup not in kept]
    destinations = Destinations(roots, found if pinned else ())
    pins = {cgroup: [_pin(kind, destinations, cgroup, each) for each in occupied[cgroup]] for cgroup in pinned}
    return ObservedCgroups(kind.name, present, kept, occupied, pins)


def _pin(kind: Kind, destinations: Destinations, cgroup: Cgroup, occupant: Occupant) -> Pin:
    reason = kind.immovable(occupant.pid)
    if reason:
        return Pin(occupant, obstacle=reason)
    places = tree.own_places(cgroup)
    destination = destinations.of(occupant.pid, places)
    return Pin(occupant, destination, obstacle(occupant, destination, places))
