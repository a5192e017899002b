"""One run of cleanup: search, ask who lives, plan, remove.

The order is the proof. An owner shows itself before it makes a cgroup, so a directory that was found first, and
whose owner was absent afterwards, is dead. Its inode tells it from a later one of the same name.
"""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import Any, Sequence

from .._cgroups.hierarchies import find_hierarchies
from .._host.errors import BerthError, describe
from .._host.locks import locked
from . import tree
from .destinations import Homes, obstacle
from .dying import count_dying
from .model import Cgroup, Keep, Kind, Occupant, Place, Role
from .plan import Pin, Plan, make_plan, off_limits
from .removal import Removal
from .report import report
from .search import search, search_roots

LOCK = "/run/berth/cgroup_cleanup.lock"
_LOCK_PATIENCE = 600


def clean(kinds: Sequence[Kind], *, move: bool, exclude: Sequence[str], limit: int, check_mode: bool) -> dict[str, Any]:
    if limit < 0:
        raise BerthError(f"report_limit: {limit} is negative; write 0 for counts only, or the longest list you want")
    if os.geteuid():
        raise BerthError("only root can tell which containers are alive and remove cgroups; run with become: true")
    roots = search_roots(find_hierarchies())
    if not roots:
        raise BerthError("no cgroup hierarchy of this host's init is mounted here; run on the host itself")

    # Two runs could remove and recheck in turn, and so take a directory that a container has just made anew.
    with nullcontext() if check_mode else locked(LOCK, what="cgroups", timeout=_LOCK_PATIENCE):
        dying = count_dying(roots)
        plans = [_plan(kind, roots, move=move, exclude=exclude) for kind in kinds]
        _refuse_read_only(roots, plans)
        if check_mode:
            moved = {cgroup for plan in plans for cgroup in plan.remove if cgroup in plan.pinned}
            outcome: dict[str, Any] = {"changed": any(plan.remove for plan in plans)}
        else:
            moved, outcome = _apply(kinds, plans)
    problems = [warning for kind in kinds for warning in kind.warnings]
    return {
        **outcome,
        **report(plans, moved=moved, dying=dying, limit=limit),
        "problems": problems,
        "warnings": problems,
    }


def _plan(kind: Kind, roots: Sequence[Place], *, move: bool, exclude: Sequence[str]) -> Plan:
    found = search(roots, kind)
    if not found:
        return Plan(kind.name)
    kind.observe(found)
    any_mounted = any(root.hierarchy.mounted for root in roots)
    present = []
    kept: dict[Cgroup, Keep] = {}
    occupied: dict[Cgroup, list[Occupant]] = {}
    for cgroup in found:
        keep = kind.in_use(cgroup)
        if not keep:
            keep = off_limits(cgroup, exclude, any_mounted=any_mounted)
            try:
                places = tree.own_places(cgroup)
                if not places and not keep:
                    continue
                if inside := tree.occupants(places):
                    occupied[cgroup] = inside
            except OSError as error:
                keep = Keep(f"it cannot be read: {error.strerror}")
        present.append(cgroup)
        if keep:
            kept[cgroup] = keep
    kept = {**kind.spared_by(occupied, present), **kept}

    pinned = [cgroup for cgroup in occupied if cgroup.role is Role.MONITOR and cgroup not in kept]
    homes = Homes(roots, found if pinned else ())
    pins = {cgroup: [_pin(kind, homes, cgroup, occupant) for occupant in occupied[cgroup]] for cgroup in pinned}
    return make_plan(kind.name, present, kept=kept, occupied=occupied, pins=pins, move=move)


def _pin(kind: Kind, homes: Homes, cgroup: Cgroup, occupant: Occupant) -> Pin:
    reason = kind.immovable(occupant.pid)
    if reason:
        return Pin(occupant, obstacle=reason)
    places = tree.own_places(cgroup)
    home = homes.of(occupant.pid, places)
    return Pin(occupant, home, obstacle(occupant, home, places))


def _refuse_read_only(roots: Sequence[Place], plans: Sequence[Plan]) -> None:
    if not any(root.hierarchy.read_only for root in roots):
        return
    needed = (place.hierarchy for plan in plans for cgroup in plan.remove for place in cgroup.places())
    mounts = sorted({hierarchy.mount_point for hierarchy in needed if hierarchy.read_only})
    if mounts:
        raise BerthError(
            f"{sum(len(plan.remove) for plan in plans)} leaked cgroups cannot be removed: {', '.join(mounts)} is"
            " mounted read-only. Remount it read-write, or run on the host itself and outside any sandbox"
        )


def _apply(kinds: Sequence[Kind], plans: Sequence[Plan]) -> tuple[set[Cgroup], dict[str, Any]]:
    removals = [Removal(plan, kind) for kind, plan in zip(kinds, plans)]
    failure: dict[str, Any] = {}
    for removal in removals:
        if failure:
            removal.plan.remove = []
            continue
        try:
            removal.run()
        except (BerthError, OSError) as error:
            failure = {"failed": True, "msg": describe(error)}
    moved = {cgroup for removal in removals for cgroup in removal.moved}
    return moved, {"changed": any(removal.changed for removal in removals), **failure}
