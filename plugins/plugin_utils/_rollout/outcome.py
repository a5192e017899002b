"""A host's record, `cgroup_driver_outcome`, and the events that change it."""

from __future__ import annotations

from typing import Any, Callable, Dict

from .._variables import name_variables
from .settings import VARIABLES
from .turn import Result, Turn

Outcome = Dict[str, Any]
_TOLD_BY_MODULE = ("files", "restarted", "disrupted", "components", "problems")


def opened(outcome: Outcome) -> Outcome:
    """Start a record. A host that drops out keeps this status, and so holds up the others."""
    return {
        "host": outcome["host"],
        "status": "unreachable",
        "msg": "",
        "agrees": False,
        "files": [],
        "restarted": [],
        "disrupted": [],
        "components": {},
        "problems": [],
        "warnings": [],
        "limits": [],
        "cordoned": False,
        "failed_tasks": [],
    }


def planned(outcome: Outcome, result: Result, turn: Turn, check_mode: bool) -> Outcome:
    if turn["refusal"]:
        return failed(outcome, {"msg": turn["refusal"]})
    waiting = "would_switch" if check_mode else "not_reached"
    return {
        **outcome,
        **_told(result),
        "status": waiting if turn["due"] else "ok",
        "node": turn["node"],
        "control_plane": turn["control_plane"],
        "agrees": turn["agrees"],
    }


def started(outcome: Outcome) -> Outcome:
    """Begin the host's turn. Ansible runs no further task for a host that it loses, so that is assumed."""
    return {**outcome, "status": "unreachable"}


def switched(outcome: Outcome, result: Result, limits: Result, turn: Turn) -> Outcome:
    told = _told(result)
    if "msg" in limits:
        told["warnings"].append(f"the limits could not be checked: {limits['msg']}")
    unenforced = [finding for finding in limits.get("findings", []) if finding["verdict"] != "enforced"]
    return {**outcome, **told, "status": "switched", "limits": unenforced, "cordoned": turn["cordoned"]}


def noted(outcome: Outcome, result: Result) -> Outcome:
    """Add the problems of a step that stops nothing."""
    return {**outcome, "problems": [*outcome["problems"], *result.get("problems", [])]}


def failed(outcome: Outcome, result: Result, task: str = "", turn: Turn | None = None) -> Outcome:
    """Note a refusal, or with `task` a step that failed. A later failure does not hide the first."""
    reason = name_variables(str(result.get("stderr") or result.get("msg") or "it failed"), VARIABLES)
    return {
        **outcome,
        "status": "failed",
        "msg": ". Then: ".join(filter(None, (outcome["msg"], f"{task}: {reason}" if task else reason))),
        "failed_tasks": [*outcome["failed_tasks"], *filter(None, [task])],
        "cordoned": turn["cordoned"] if turn else outcome["cordoned"],
    }


def _told(result: Result) -> Outcome:
    warnings = [name_variables(warning, VARIABLES) for warning in result.get("warnings", [])]
    return {**{key: result[key] for key in _TOLD_BY_MODULE}, "warnings": warnings}


EVENTS: dict[str, Callable[..., Outcome]] = {
    "opened": opened,
    "planned": planned,
    "started": started,
    "switched": switched,
    "noted": noted,
    "failed": failed,
}
