"""A host's record, `cgroup_driver_outcome`, and the events that change it."""

from __future__ import annotations

from typing import Any, Callable, Dict, Mapping

from .._variables import name_variables
from .settings import VARIABLES
from .turn import Result, Turn, step_result

Outcome = Dict[str, Any]
_TOLD_BY_MODULE = ("files", "restarted", "disrupted", "components", "problems", "started")
_TOLD_OF_MODE = ("configured", "live", "boot_loader")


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
        "mode": {},
    }


def planned(outcome: Outcome, results: Mapping[str, Result], turn: Turn, check_mode: bool) -> Outcome:
    if turn["refusal"]:
        return failed(outcome, {"msg": turn["refusal"]})
    waiting = "would_switch" if check_mode else "not_reached"
    return {
        **_with(outcome, step_result(results, "plan")),
        "status": waiting if turn["due"] else "ok",
        "node": turn["node"],
        "control_plane": turn["control_plane"],
        "agrees": turn["agrees"],
    }


def started(outcome: Outcome) -> Outcome:
    """Begin the host's turn. Ansible runs no further task for a host that it loses, so that is assumed."""
    return {**outcome, "status": "unreachable"}


def switched(outcome: Outcome, results: Mapping[str, Result], turn: Turn) -> Outcome:
    limits, done = results.get("limits", {}), _with(outcome, step_result(results, "switch"))
    if turn["verifies"]:
        done = {**_with(done, results["verified"]), "rebooted": turn["reboots"]}
    if "msg" in limits:
        done["warnings"] = [*done["warnings"], f"the limits could not be checked: {limits['msg']}"]
    unenforced = [finding for finding in limits.get("findings", []) if finding["verdict"] != "enforced"]
    return {**done, "status": "switched", "limits": unenforced, "cordoned": turn["cordoned"]}


def put_back(outcome: Outcome, results: Mapping[str, Result]) -> Outcome:
    """Note that a host which failed runs its earlier cgroup mode again, and is well."""
    back = _with(_with(outcome, results["mode_switch"]), results["verified"])
    return {**back, "msg": f"{outcome['msg']}. It was put back on cgroup {back['mode']['live']}", "put_back": True}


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


def _with(outcome: Outcome, result: Result) -> Outcome:
    """Take over what a module has told."""
    warnings = (name_variables(warning, VARIABLES) for warning in result.get("warnings", []))
    return {
        **outcome,
        **{key: result[key] for key in _TOLD_BY_MODULE if key in result},
        "mode": {**outcome["mode"], **{key: result[key] for key in _TOLD_OF_MODE if key in result}},
        "warnings": list(dict.fromkeys([*outcome["warnings"], *warnings])),
    }


EVENTS: dict[str, Callable[..., Outcome]] = {
    "opened": opened,
    "planned": planned,
    "started": started,
    "switched": switched,
    "put_back": put_back,
    "noted": noted,
    "failed": failed,
}
