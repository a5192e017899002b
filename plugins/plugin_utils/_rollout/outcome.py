"""A host's record, `cgroup_driver_outcome`, and the events that change it."""

from __future__ import annotations

from typing import Any, Dict, Mapping

from .._summaries.model import error_of
from .turn import Result, Turn, step_result

Outcome = Dict[str, Any]
_MODULE_KEYS = ("files", "restarted", "disrupted", "components", "problems", "started")
_MODE_KEYS = ("configured", "live", "boot_loader")


def opened(host: str) -> Outcome:
    """Start a record. A host that becomes unreachable keeps this status, which stops the rollout."""
    return {
        "host": host,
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
    waiting = "would_switch" if check_mode else "not_reached"
    return {
        **_with(outcome, step_result(results, "plan")),
        "status": waiting if turn["due"] else "ok",
        "node": turn["node"],
        "control_plane": turn["control_plane"],
        "agrees": turn["agrees"],
    }


def refused(outcome: Outcome, result: Result, task: str, lookup: Result) -> Outcome:
    """Record a failure during planning. `lookup` is the node's lookup in its cluster, whose error may be the cause."""
    message = ". The lookup failed: ".join(filter(None, (error_of(result), error_of(lookup))))
    return {**outcome, "status": "failed", "msg": message, "failed_tasks": [task]}


def started(outcome: Outcome) -> Outcome:
    """Begin the host's turn. Ansible runs no further task for a host that it loses, so assume the loss for now."""
    return {**outcome, "status": "unreachable"}


def switched(outcome: Outcome, results: Mapping[str, Result], turn: Turn) -> Outcome:
    limits, done = results.get("limits", {}), _with(outcome, step_result(results, "switch"))
    if turn["verifies"]:
        done = {**_with(done, results["verified"]), "rebooted": turn["reboots"]}
    if limits.get("failed"):
        done["warnings"] = [*done["warnings"], "the limits could not be checked; see the error of that task"]
    unenforced = [finding for finding in limits.get("findings", []) if finding["verdict"] != "enforced"]
    return {**done, "status": "switched", "limits": unenforced, "cordoned": turn["cordoned"]}


def put_back(outcome: Outcome, results: Mapping[str, Result]) -> Outcome:
    """Record that a failed host runs its earlier cgroup mode again, and is healthy."""
    back = _with(_with(outcome, results["mode_switch"]), results["verified"])
    return {
        **back,
        "msg": f"{outcome['msg']}. The host was rolled back to cgroup {back['mode']['live']}",
        "put_back": True,
    }


def noted(outcome: Outcome, result: Result) -> Outcome:
    """Add the problems of a step that does not stop the rollout."""
    return {**outcome, "problems": [*outcome["problems"], *result.get("problems", [])]}


def failed(outcome: Outcome, result: Result, task: str, turn: Turn) -> Outcome:
    """Record a failed task. A later failure does not hide the first."""
    reason = result.get("stderr") or result.get("msg") or "the task failed"
    return {
        **outcome,
        "status": "failed",
        "msg": ". Then: ".join(filter(None, (outcome["msg"], f"{task}: {reason}"))),
        "failed_tasks": [*outcome["failed_tasks"], task],
        "cordoned": turn["cordoned"],
        **({"rolled_back": result["rolled_back"]} if "rolled_back" in result else {}),
    }


def _with(outcome: Outcome, result: Result) -> Outcome:
    """Add a module's result to the record."""
    return {
        **outcome,
        **{key: result[key] for key in _MODULE_KEYS if key in result},
        "mode": {**outcome["mode"], **{key: result[key] for key in _MODE_KEYS if key in result}},
        "warnings": list(dict.fromkeys([*outcome["warnings"], *result.get("warnings", [])])),
    }
