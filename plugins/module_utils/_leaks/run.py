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
from .._host.inputs import check_globs
from .._host.locks import locked
from .dying import count_dying
from .model import Cgroup, Kind, Place
from .observe import observe
from .plan import Plan, make_plan
from .removal import Removal
from .report import report
from .search import search_roots

LOCK = "/run/berth/cgroup_cleanup.lock"
_LOCK_TIMEOUT = 600


def clean(kinds: Sequence[Kind], *, move: bool, exclude: Sequence[str], limit: int, check_mode: bool) -> dict[str, Any]:
    check_globs(exclude, option="exclude")
    if limit < 0:
        raise BerthError(f"report_limit: {limit} is negative; write 0 for counts only, or the longest list you want")
    if os.geteuid():
        raise BerthError("only root can tell which containers are alive and remove cgroups; run with become: true")
    roots = search_roots(find_hierarchies())
    if not roots:
        raise BerthError("no cgroup hierarchy of this host's init is mounted here; run on the host itself")

    # Two runs could remove and recheck in turn, and so take a directory that a container has just made anew.
    with nullcontext() if check_mode else locked(LOCK, what="cgroups", timeout=_LOCK_TIMEOUT):
        dying = count_dying(roots)
        plans = [make_plan(observe(kind, roots, exclude), move=move) for kind in kinds]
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
