"""One run of cleanup: survey, and remove."""

from __future__ import annotations

from typing import Any, Sequence

from .._host.errors import BerthError, describe
from .._host.locks import locked
from .model import Kind
from .removal import Removal
from .survey import Survey

LOCK = "/run/berth/cgroup_cleanup.lock"
_LOCK_TIMEOUT = 600


def clean(kinds: Sequence[Kind], *, move: bool, exclude: Sequence[str], limit: int, check_mode: bool) -> dict[str, Any]:
    survey = Survey(kinds, move=move, exclude=exclude, limit=limit)
    if check_mode:
        return survey.predict()
    # Two runs could remove and recheck in turn, and so remove a directory that a container has just recreated.
    with locked(LOCK, what="cgroups", timeout=_LOCK_TIMEOUT):
        plans = survey.plan()
        removals = [Removal(plan, kind) for kind, plan in zip(kinds, plans)]
        failure: dict[str, Any] = {}
        try:
            for removal in removals:
                removal.run()
        except (BerthError, OSError) as error:
            failure = {"failed": True, "msg": describe(error)}
    moved = {cgroup for removal in removals for cgroup in removal.moved}
    touched = {cgroup for removal in removals for cgroup in removal.touched}
    for plan in plans:
        plan.remove = [cgroup for cgroup in plan.remove if cgroup in touched and cgroup not in plan.kept]
    return {"changed": bool(moved or touched), **failure, **survey.result(plans, moved)}
