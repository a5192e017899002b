"""Finds the leaked cgroups, and changes nothing: search, find the live owners, plan.

The order matters. An owner is visible before it creates a cgroup, so a directory is leaked if it was found first and
its owner was absent afterwards. The inode distinguishes the directory from a later one with the same name.
"""

from __future__ import annotations

import os
from typing import Any, Collection, Sequence

from .._cgroups.hierarchies import find_hierarchies
from .._host.errors import BerthError
from .._host.inputs import check_globs
from .dying import count_dying
from .lxc.owners import LxcOwners
from .model import Cgroup, CgroupDir, Kind
from .observe import observe
from .plan import Plan, make_plan
from .report import report
from .search import search_roots

KINDS = ["lxc", "docker", "kubernetes"]


def owners(kind: str) -> Kind:
    """The checker of one kind. The runtimes' clients are compiled only for a task that needs them."""
    if kind == "lxc":
        return LxcOwners()
    from .docker import DockerOwners
    from .pods import PodOwners

    return DockerOwners() if kind == "docker" else PodOwners()


class Survey:
    def __init__(self, kinds: Sequence[Kind], *, move: bool, exclude: Sequence[str], limit: int) -> None:
        check_globs(exclude, option="exclude")
        if limit < 0:
            raise BerthError(
                f"report_limit: {limit} is negative; write 0 for counts only, or the longest list you want"
            )
        if os.geteuid():
            raise BerthError("only root can see which containers are alive and remove cgroups; run with become: true")
        self._roots = search_roots(find_hierarchies())
        if not self._roots:
            raise BerthError("no cgroup hierarchy of this host's init is mounted here; run on the host itself")
        self._kinds, self._move, self._exclude, self._limit = kinds, move, exclude, limit
        self._dying = 0

    def plan(self) -> list[Plan]:
        """A plan for each kind."""
        self._dying = count_dying(self._roots)
        plans = [make_plan(observe(kind, self._roots, self._exclude), move=self._move) for kind in self._kinds]
        _refuse_read_only(self._roots, plans)
        return plans

    def predict(self) -> dict[str, Any]:
        """The result that a cleanup would have."""
        plans = self.plan()
        moved = {cgroup for plan in plans for cgroup in plan.remove if cgroup in plan.pinned}
        return {"changed": any(plan.remove for plan in plans), **self.result(plans, moved)}

    def result(self, plans: Sequence[Plan], moved: Collection[Cgroup]) -> dict[str, Any]:
        problems = [warning for kind in self._kinds for warning in kind.warnings]
        found = report(plans, moved=moved, dying=self._dying, limit=self._limit)
        return {**found, "problems": problems, "warnings": problems}


def _refuse_read_only(roots: Sequence[CgroupDir], plans: Sequence[Plan]) -> None:
    if not any(root.hierarchy.read_only for root in roots):
        return
    needed = (place.hierarchy for plan in plans for cgroup in plan.remove for place in cgroup.places())
    mounts = sorted({hierarchy.mount_point for hierarchy in needed if hierarchy.read_only})
    if mounts:
        raise BerthError(
            f"{sum(len(plan.remove) for plan in plans)} leaked cgroups cannot be removed: {', '.join(mounts)} is"
            " mounted read-only. Remount it read-write, or run on the host itself and outside any sandbox"
        )
