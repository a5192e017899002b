"""One run of runtime_cgroup_driver, from the request to the result."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Collection, ContextManager

from .._changes.successor import successor
from .._changes.tree import Tree
from .._changes.units import await_jobs
from .._host.errors import BerthError, describe
from .._host.files import make_directories
from .._host.locks import locked
from .._host.wording import listed
from .._runtimes.node import ObservedNode
from .._runtimes.observation import observe
from .._runtimes.workloads import Workload
from .diagnosis import REPORT_KEYS, report
from .facts import checked_plan
from .model import RESTART_ORDER, STATE, DriverJournal, Plan, Request
from .plan import pods_created_since
from .refusals import lost_containers_warning, refuse_disruption
from .stages import Switch

_LOCK_WAIT = 5  # times the request's time-out, as a switch has several waits


def switch(request: Request, *, check_mode: bool) -> dict[str, Any]:
    tree = Tree(request.root)
    # While a journal exists, another run may be changing the host, so observations are unreliable.
    if not DriverJournal.load(tree):
        try:
            result = _predict(request, None)
            if (check_mode or not result["changed"]) and not DriverJournal.load(tree):
                return result
        except BerthError:
            if not DriverJournal.load(tree):
                raise
    make_directories(os.path.dirname(tree.real(STATE)))
    stops_nothing = check_mode or request.offline or tree.root
    with nullcontext() if stops_nothing else successor(partial(_take_over, request)), _lock(tree, request):
        return (_predict if check_mode else _carry_out)(request, DriverJournal.load(tree))


def _lock(tree: Tree, request: Request) -> ContextManager[int]:
    return locked(tree.real(f"{STATE}/lock"), what="the cgroup driver", timeout=request.timeout * _LOCK_WAIT)


def _take_over(request: Request) -> str:
    """Completes the switch of a killed run as that run would have: a rollback stays a rollback."""
    tree = Tree()
    with _lock(tree, request):
        journal = DriverJournal.load(tree)
        if journal is None:
            return "no switch of the cgroup driver was in progress"
        if journal.undoing:
            Switch(_observe_at_rest(request, journal), request, journal, Plan()).undo()
            return f"the switch to {journal.goal['driver']} was undone"
        return _carry_out(request, journal).get("msg") or f"the switch to {request.driver} was finished"


def _observe(request: Request) -> ObservedNode:
    return observe(request.root, offline=request.offline, driver=request.driver, timeout=request.timeout)


def _observe_at_rest(request: Request, journal: DriverJournal | None) -> ObservedNode:
    """The node, after systemd has finished the restarts that a killed run began."""
    node = _observe(request)
    if journal and journal.services and not node.installation.offline:
        await_jobs([node.service(name).unit for name in journal.services], request.timeout)
        return _observe(request)
    return node


def _goal(request: Request) -> dict[str, Any]:
    components = None if request.components is None else sorted(request.components)
    goal = {"driver": request.driver, "components": components, "exclude_handlers": sorted(request.exclude_handlers)}
    return {**goal, "enable_cri": True} if request.enable_cri else goal


def _plan(node: ObservedNode, request: Request, journal: DriverJournal | None = None) -> tuple[Plan, dict[str, Any]]:
    """The steps to take, and the result that they will have."""
    result = report(node)
    try:
        plan, obstacles = checked_plan(node, request, journal.services if journal else ())
    except BerthError as error:
        raise BerthError(describe(error), **result) from None
    deferred = plan.touches_services and (node.installation.offline or not request.restart_services)
    if deferred:
        plan = replace(plan, restarts=[], pods=[], containers=[])
    result.update(
        changed=bool(plan.edits or plan.touches_services or journal),
        files=[edit.path for edit in plan.edits],
        diff=[edit.diff() for edit in plan.edits],
        restarted=plan.restarts,
        restart_required=deferred,
        disrupted=[_disrupted(item, obstacles.lost) for item in plan.disturbed],
        recovered="finished" if journal else None,
        backup=None,
        lost=list(obstacles.lost),
        warnings=[*plan.warnings, lost_containers_warning(obstacles.lost)] if obstacles.lost else plan.warnings,
    )
    return plan, result


def _resume(node: ObservedNode, request: Request, journal: DriverJournal) -> tuple[Plan, dict[str, Any]] | None:
    """The plan that finishes an interrupted switch, or None if it must be undone."""
    if (journal.services or journal.containers) and (node.installation.offline or not request.restart_services):
        raise BerthError("an interrupted switch has left services to restart; run once with restarts allowed")
    if journal.goal == _goal(request) and not journal.undoing:
        try:
            return _plan(node, request, journal)
        except BerthError:
            node.installation.tree.edits.clear()
    affected = pods_created_since(node, journal.started) if "kubelet" in journal.restarted else []
    if "docker" in journal.restarted:
        # The interrupted run was allowed to restart the containers in its journal, but not any started since.
        affected += [item for item in node.containers if item.id not in journal.containers]
    refuse_disruption(affected, request, "undoing an interrupted switch")
    return None


def _predict(request: Request, journal: DriverJournal | None) -> dict[str, Any]:
    node = _observe(request)
    if journal is None:
        return _plan(node, request)[1]
    planned = _resume(node, request, journal)
    if planned:
        return planned[1]
    result = _plan(_observe(request), request, journal)[1]
    restarted = {*result["restarted"], *journal.restarted, *({"kubelet"} & set(journal.services))}
    return {**result, "recovered": "undone", "restarted": [name for name in RESTART_ORDER if name in restarted]}


def _carry_out(request: Request, journal: DriverJournal | None) -> dict[str, Any]:
    node = _observe_at_rest(request, journal)
    if journal is None:
        plan, result = _plan(node, request)
    else:
        planned = _resume(node, request, journal)
        if planned is None:
            return _undo_and_start_over(Switch(node, request, journal, Plan()))
        plan, result = planned
    if not result["changed"]:
        return result
    tree = node.installation.tree
    change = Switch(node, request, journal or DriverJournal.begin(_goal(request)), plan)
    try:
        change.prepare()
    except (BerthError, OSError) as error:
        if journal is None:
            change.journal.abandon(tree)
        state = "An earlier switch is still unfinished; run again" if journal else "Nothing was changed"
        raise BerthError(f"{describe(error)}. {state}", **report(node)) from None
    try:
        change.apply()
    except Exception as error:
        result.update(_roll_back(change, error, result["lost"]))
    result["backup"] = tree.root + change.journal.backup if change.journal.files else None
    result["warnings"] += change.warnings
    try:
        return {**result, **report(_observe(request))}
    except (BerthError, OSError) as error:  # the changes must still be reported
        done = result.get("msg") or f"the switch to {request.driver} succeeded"
        kept = {key: value for key, value in result.items() if key not in REPORT_KEYS}
        return {**kept, "failed": True, "msg": f"{done}. Then the host could not be read: {describe(error)}"}


def _undo_and_start_over(change: Switch) -> dict[str, Any]:
    try:
        change.undo()
    except BerthError as error:
        raise BerthError(
            f"an interrupted switch could not be undone: {error}", changed=True, rolled_back=False
        ) from None
    try:
        result = _carry_out(change.request, None)
    except BerthError as error:
        result = {**error.details, "failed": True, "msg": f"an interrupted switch was undone. Then: {error}"}
    restarted = {*change.restarted, *result.get("restarted", ())}
    return {
        **result,
        "changed": True,
        "recovered": "undone",
        "restarted": [name for name in RESTART_ORDER if name in restarted],
        "warnings": change.warnings + result.get("warnings", []),
    }


def _roll_back(change: Switch, cause: Exception, lost: list[str]) -> dict[str, Any]:
    journal = change.journal
    try:
        change.undo()
        outcome, rolled_back = "The files and the services were restored", True
        if change.left_down:
            outcome += f", but {'; '.join(change.left_down)}"
    except BerthError as error:
        outcome = f"The rollback failed too: {error}. The next run tries again; the originals are in {journal.backup}"
        rolled_back = False
    lost = lost if "docker" in journal.restarted else []
    if lost:
        outcome += f". But {lost_containers_warning(lost)}"
    if journal.removed_pods:
        outcome += (
            f". Removed pods cannot be restored: {listed(journal.removed_pods)}. "
            "kubelet recreates them unless their restartPolicy forbids it"
        )
    return {
        "failed": True,
        "msg": f"the switch to {change.request.driver} failed: {describe(cause)}. {outcome}",
        "changed": bool(journal.restarted or journal.removed_pods) or not rolled_back,
        "rolled_back": rolled_back,
        "restarted": change.restarted,
        "lost": lost,
        "removed_pods": journal.removed_pods,
    }


def _disrupted(item: Workload, lost: Collection[str]) -> dict[str, object]:
    return {"kind": item.kind, "name": item.name, **({"lost": True} if item.name in lost else {})}
