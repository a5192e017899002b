"""Observes, plans and removes."""

from __future__ import annotations

import os
import time
from contextlib import nullcontext
from typing import Any, Callable, Mapping

from .._host.errors import BerthError
from .._host.inputs import check_globs, parse_text
from .._host.locks import locked
from .._host.quantities import parse_duration
from .._runtimes.clients import grpc
from .._runtimes.clients.docker_api import DockerError
from .model import GONE, KUBERNETES, Container
from .observe import Inventory
from .plan import Plan, Policy, age, plan, used_by

LOCK = "/run/berth/container_gc.lock"
_LOCK_TIMEOUT = 600


def read_policy(options: Mapping[str, Any], warn: Callable[[str], None]) -> Policy:
    if not options["engines"]:
        raise BerthError("engines is empty; name docker, kubernetes or both", option="engines")
    if options["keep_last"] is None or options["keep_last"] < 0:
        raise BerthError(f"keep_last must be 0 or more, not {options['keep_last']}", option="keep_last")
    check_globs(options["exclude"] or (), option="exclude")
    warnings: list[str] = []
    labels = {
        parse_text(key, option="a key of labels", warnings=warnings): _label_value(value, f"labels.{key}", warnings)
        for key, value in (options["labels"] or {}).items()
    }
    for warning in warnings:
        warn(warning)
    min_age = parse_duration(options["min_age"], option="min_age")
    return Policy(options["engines"], min_age, options["keep_last"], options["exclude"] or (), labels)


def _label_value(value: object, option: str, warnings: list[str]) -> str | None:
    if isinstance(value, (list, dict)):
        raise BerthError(f"{option} must have one value, or null for any", option=option)
    if isinstance(value, bool):
        value = str(value).lower()
        warnings.append(f"{option} was read by YAML as a boolean, and is used as {value!r}; quote it")
    return None if value is None else parse_text(value, option=option, warnings=warnings)


def collect(policy: Policy, *, check_mode: bool) -> dict[str, Any]:
    if os.geteuid():
        raise BerthError("only root can see which containers are still needed; run with become: true")
    # Two runs with different policies could each remove what the other counts as kept.
    with nullcontext() if check_mode else locked(LOCK, what="dead containers", timeout=_LOCK_TIMEOUT):
        inventory = Inventory(policy)
        now = time.time()
        decided = plan(inventory.containers, policy, now, inventory.pod_keep_reason)
        spared, errors = ({}, []) if check_mode else _apply(decided, inventory)
    removed = [each for each in decided.remove if each.id not in spared]
    kept = decided.keep + [(each, spared[each.id]) for each in decided.remove if spared.get(each.id, GONE) != GONE]
    result: dict[str, Any] = {
        "changed": bool(removed),
        "removed": [_entry(each, _why_removed(each, now)) for each in removed],
        "kept": [_entry(*pair) for pair in kept],
        "summary": {"removed": len(removed), "kept": len(kept)},
        "problems": inventory.problems,
        "warnings": inventory.problems,
        "diff": {"before": "".join(f"{each.engine} {each.name} {each.id[:12]}\n" for each in removed), "after": ""},
    }
    if errors:
        result.update(failed=True, msg=f"not every container could be removed: {'; '.join(errors[:3])}")
    return result


def _apply(decided: Plan, inventory: Inventory) -> tuple[dict[str, str], list[str]]:
    """Removes the planned containers. Returns id -> reason for each container that is left, and the errors."""
    spared: dict[str, str] = {}
    errors: list[str] = []
    ended_early = ""
    for container in decided.remove:
        try:
            reason = spared.get(container.id) or ended_early or inventory.last_check(container) or container.remove()
        except BerthError as error:
            reason = str(error)
            errors.append(f"{container.name}: {error}")
            # A daemon that has stopped answering would cost a time-out for each container that is left.
            if _got_no_answer(error):
                ended_early = f"the run ended early: {error}"
        if reason:
            spared[container.id] = reason
        if reason not in ("", GONE):
            waiting = (each for each in decided.dependencies[container.id] if each.created < container.created)
            spared.update({dependency.id: used_by(container) for dependency in waiting})
    return spared, errors


def _got_no_answer(error: BerthError) -> bool:
    if isinstance(error, grpc.RpcError):
        return error.code in (grpc.UNAVAILABLE, grpc.DEADLINE_EXCEEDED)
    return isinstance(error, DockerError) and not error.status


def _why_removed(container: Container, now: float) -> str:
    exited = f"the container exited {age(now - container.finished)} ago"
    return f"the pod is deleted, and {exited}" if container.engine == KUBERNETES else exited


def _entry(container: Container, reason: str) -> dict[str, str]:
    return {"engine": container.engine, "name": container.name, "id": container.id, "reason": reason}
