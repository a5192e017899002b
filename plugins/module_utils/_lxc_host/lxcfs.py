"""Starts lxcfs, which shows a container its own limits in /proc. Pure."""

from __future__ import annotations

from .._network.steps import Command
from .model import Facts, Plan, Request

UNIT = "lxcfs.service"


def wants_lxcfs(request: Request, facts: Facts) -> bool:
    """By default, wherever its unit can start."""
    return not facts.in_container if request.lxcfs is None else request.lxcfs


def plan_lxcfs(plan: Plan, request: Request, facts: Facts) -> None:
    """Never restarts lxcfs: that would break /proc/meminfo in every running container."""
    if not wants_lxcfs(request, facts) or facts.in_container:
        return
    if UNIT in facts.masked_units:
        if request.lxcfs:
            plan.warnings.append(f"{UNIT} is masked, so containers do not see their limits; 'systemctl unmask lxcfs'")
        return
    if UNIT in facts.disabled_units:
        plan.steps.append(Command("start lxcfs at boot", ("systemctl", "enable", UNIT)))
    if UNIT in facts.stopped_units:
        plan.steps.append(Command("start lxcfs", ("systemctl", "start", UNIT)))
