"""One run of cleanup: survey, and remove."""

from __future__ import annotations

from typing import Any, Sequence

from .._host.errors import BerthError, describe
from .._host.locks import locked
from .model import Cgroup, Kind
from .plan import Plan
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
        moved, outcome = _apply(kinds, plans)
    return {**outcome, **survey.result(plans, moved)}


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
