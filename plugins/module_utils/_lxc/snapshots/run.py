"""One run of lxc_snapshot."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from functools import partial
from typing import Any, Mapping, Sequence

from ..._host.guard import Need, Scope
from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..apply.runner import Job
from ..cli import parse_error
from ..errors import ContainerError
from ..model import Actual
from ..mount_entries import bound_sources
from ..observe.containers import observe_one
from ..observe.facts import claim_facts
from ..observe.host import Host
from ..observe.neighbours import neighbours
from ..plan.claims import claim_conflict
from ..selection import Selected, containers_directory, select, unfinished, work_through
from ..storage.kinds import storage_of
from ..storage.snapshots import read_snapshots, snapshot_path
from .apply import SnapshotWork
from .plan import Request, plan_restore, plan_snapshots, read_request, restored
from .steps import DiscardSnapshot, RestoreSnapshot


def manage_snapshots(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request, now = read_request(params), datetime.now(timezone.utc)
    # Containers that belong together go back together, or none does.
    if request.state == "restored" and not check_mode:
        dry_run = _run(request, params, now, Host(predicting=True))
        if dry_run.get("failed"):
            return {"changed": False, "failed": True, "msg": f"{dry_run['msg']}\nNothing was restored"}
    return _run(request, params, now, Host(predicting=check_mode))


def _run(request: Request, params: Mapping[str, Any], now: datetime, host: Host) -> dict[str, Any]:
    directory = containers_directory(params["lxc_path"], host)
    required = request.state != "absent" and not host.lxc_missing
    entries, warnings = select(params["containers"], directory, required=required)
    for entry in entries:
        entry.details.update(snapshot=request.name, paused=0.0, removed=[])
    work = partial(_restore if request.state == "restored" else _take_and_prune, request, now)
    result = work_through(entries, work, host, SnapshotWork(request).handlers, warnings=warnings)
    for entry, described in zip(entries, result["containers"]):
        described["actions"] = list(dict.fromkeys(entry.actions))
    return result


def _take_and_prune(request: Request, now: datetime, entry: Selected, job: Job) -> None:
    actual, snapshots = observe_one(entry.location, job.host), read_snapshots(entry.location)
    if request.state == "present" and not entry.named and unfinished(actual):
        entry.warnings.append(f"skipped: {unfinished(actual)}")
        return
    prunes = request.state == "absent" or request.keep_last is not None
    scopes = {each.name: _scope(each.path, actual, job.host) for each in snapshots if prunes}
    plan = plan_snapshots(request, actual, snapshots, scopes, now)
    entry.warnings += plan.warnings
    entry.details.update(snapshot=plan.name)
    entry.before, entry.after = [each.name for each in snapshots], plan.remaining
    job.run(plan.steps)


def _restore(request: Request, now: datetime, entry: Selected, job: Job) -> None:
    actual, snapshots = observe_one(entry.location, job.host), read_snapshots(entry.location)
    stop, restore = plan_restore(request.name, actual, snapshots, _overwritten(actual, job.host), now)
    config = _check_restore(restore, stop.overwritten, job.host)
    entry.before, entry.after = restore.old_state.config.text.splitlines(), [f"# files: as in {request.name}", *config]
    job.run([stop, restore])
    if restore.old_state.name != request.name:
        path = snapshot_path(entry.location, restore.old_state.name)
        job.run([DiscardSnapshot(_scope(path, actual, job.host), restore.old_state.name)])


def _overwritten(actual: Actual, host: Host) -> Scope:
    """What a restore overwrites, and what it must leave."""
    if actual.config is None:
        return Scope(())
    mounts, scope = read_mounts(os.getpid()), _scope(storage_of(actual.config).layer.path, actual, host)
    sources = bound_sources(actual.config)
    own = (Need(locate(path, mounts), f"the mount source {path} lies in the rootfs") for path in sources)
    # What is mounted inside the rootfs is not seen by the copy.
    return Scope(scope.to_delete, (*scope.kept, *own), frozenset(mount.point for mount in mounts))


def _check_restore(step: RestoreSnapshot, scope: Scope, host: Host) -> Sequence[str]:
    """The lines of the config that the container would get. Raises if the restore would do harm."""
    snapshot, actual = step.snapshot, step.old_state.actual
    config = restored(snapshot, *snapshot.settings(), actual).config
    problem = scope.refusal(read_mounts(os.getpid())) or claim_conflict(config, actual.location, claim_facts(host))
    if problem:
        raise ContainerError(f"the snapshot {snapshot.name} cannot be restored: {problem}")
    if problem := parse_error(config):
        raise ContainerError(f"LXC cannot load the config of the snapshot {snapshot.name}: {problem}")
    return config.text.splitlines()


def _scope(path: str, actual: Actual, host: Host) -> Scope:
    """The path, and the other containers that rely on it."""
    place = locate(path, read_mounts(os.getpid()))
    users = neighbours(host).users_of([place], actual.location)
    needs = (Need(user.place, f"the container {user.location.name} uses {user.place.real}") for user in users)
    return Scope((place,), tuple(needs))
