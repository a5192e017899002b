"""One run of lxc_snapshot."""

from __future__ import annotations

import os
import posixpath
from datetime import datetime, timezone
from functools import partial
from typing import Any, Mapping, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.guard import Need, Scope
from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..apply.runner import Job
from ..cli import parse_error
from ..data import Data
from ..errors import ContainerError
from ..hold import RESTORING
from ..model import Actual, Carried
from ..observe.containers import observe_one
from ..observe.data import mounted_data, with_running_mounts
from ..observe.host import Host
from ..observe.neighbours import neighbours
from ..selection import Selected, containers_directory, select, unfinished, work_through
from ..storage.copying import Copier
from ..storage.shifting import check_original
from ..storage.snapshots import Snapshot, read_snapshots
from .apply import SnapshotWork
from .plan import Request, plan_snapshots, read_request, snapshot_config
from .restore import RestorePlan, overwrites, plan_restore, restored, shifts, with_whole_mounts
from .steps import TakeSnapshot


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
    work = partial(restore_snapshot if request.state == "restored" else take_and_prune, request, now)
    result = work_through(entries, work, host, SnapshotWork(request).handlers, warnings=warnings)
    for entry, described in zip(entries, result["containers"]):
        described["actions"] = list(dict.fromkeys(entry.actions))
    return result


def take_and_prune(request: Request, now: datetime, entry: Selected, job: Job) -> None:
    actual, snapshots = observe_one(entry.location, job.host), read_snapshots(entry.location)
    if request.state == "present" and not entry.named and unfinished(actual):
        entry.warnings.append(f"skipped: {unfinished(actual)}")
        return
    prunes = request.state == "absent" or request.keep_last is not None or request.replace
    scopes = {each.name: _scope([each.path], actual, job.host) for each in snapshots if prunes}
    plan = plan_snapshots(request, actual, partial(_seen_data, actual), snapshots, scopes, now)
    entry.warnings += plan.warnings
    entry.details.update(snapshot=plan.name)
    entry.before, entry.after = [each.name for each in snapshots], plan.remaining
    job.run(plan.steps)


def _seen_data(actual: Actual, config: LxcConfig) -> Data:
    return with_running_mounts(mounted_data(actual.location, config, actual.record), actual)


def restore_snapshot(request: Request, now: datetime, entry: Selected, job: Job) -> None:
    actual = observe_one(entry.location, job.host)
    plan = observe_restore(request.name, actual, read_snapshots(entry.location), job.host, now)
    snapshot = plan.restore.snapshot
    settings = restored(snapshot, *snapshot.settings(), actual)
    check_settings(settings, f"the snapshot {snapshot.name}")
    _check_ids(snapshot, plan.stop.old_state, Copier(request.timeout))
    entry.warnings += [*plan.warnings, *settings.warnings]
    entry.before = plan.stop.old_state.config.text.splitlines()
    entry.after = [f"# files: as in {snapshot.name}", *settings.config.text.splitlines()]
    job.run([plan.stop, plan.restore, *plan.superseded])


def _check_ids(snapshot: Snapshot, today: TakeSnapshot, copier: Copier) -> None:
    """Raises before the stop if a snapshot from before a conversion cannot get today's ids."""
    trees = shifts(snapshot, snapshot.settings()[0], today.config, today.data, today.actual.location)
    for (saved, _storage), tree in zip(overwrites(snapshot, today.data), trees):
        if tree.old != tree.new:
            check_original(tree._replace(storage=saved), copier)


def observe_restore(
    name: str, actual: Actual, snapshots: Sequence[Snapshot], host: Host, now: datetime, *, kind: str = "snapshot"
) -> RestorePlan:
    """Raises if the restore would overwrite what another container uses."""
    config = snapshot_config(actual, RESTORING)
    data = with_whole_mounts(mounted_data(actual.location, config, actual.record), name, snapshots, config)
    scopes = {each.name: _scope([each.path], actual, host) for each in snapshots if each.is_old_state}
    overwritten = _overwritten(actual, data, host)
    plan = plan_restore(name, actual, data, snapshots, scopes=scopes, overwritten=overwritten, now=now)
    if problem := overwritten.refusal(read_mounts(os.getpid())):
        raise ContainerError(f"the {kind} {name} cannot be restored: {problem}")
    return plan


def check_settings(settings: Carried, what: str) -> None:
    if problem := parse_error(settings.config):
        raise ContainerError(f"LXC cannot load the config of {what}: {problem}")


def _overwritten(actual: Actual, data: Data, host: Host) -> Scope:
    """What a restore may overwrite, and what it must leave."""
    rootfs, mounts = data.rootfs.layer, read_mounts(os.getpid())
    trees = [rootfs, *(mount.storage for mount in data.in_snapshot)]
    scope = _scope([posixpath.join(tree.path, path) for tree in trees for path in ("", *tree.below)], actual, host)
    # The copy sees no mounts but the container's own disks.
    return Scope(scope.to_delete, scope.kept, frozenset(mount.point for mount in mounts))


def _scope(paths: Sequence[str], actual: Actual, host: Host) -> Scope:
    """The paths, and the other containers that rely on them."""
    mounts = read_mounts(os.getpid())
    places = [locate(posixpath.normpath(path), mounts) for path in paths]
    users = neighbours(host).users_of(places, actual.location)
    needs = (Need(user.place, f"the container {user.location.name} uses {user.place.real}") for user in users)
    return Scope(tuple(places), tuple(needs))
