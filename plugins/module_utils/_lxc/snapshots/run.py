"""One run of lxc_snapshot."""

from __future__ import annotations

import os
from contextlib import nullcontext
from datetime import datetime, timezone
from functools import partial
from typing import Any, Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.guard import Need, Scope
from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..apply.copies.capture import Pause
from ..apply.locks import lock_container
from ..cli import parse_error
from ..errors import ContainerError
from ..model import Actual, User
from ..mount_entries import bound_sources
from ..observe.containers import observe_one
from ..observe.facts import claim_facts
from ..observe.host import Host
from ..observe.neighbours import neighbours
from ..plan.claims import claim_conflict
from ..selection import Entry, container_folder, select, unfinished, work_through
from ..storage.copying import Copier
from ..storage.kinds import storage_of
from ..storage.snapshots import Snapshot, read_snapshots
from . import apply
from .plan import Request, plan_snapshots, read_request, restored


def manage_snapshots(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request, host = read_request(params), Host(predicting=check_mode)
    folder = container_folder(params["lxc_path"], host)
    entries, warnings = select(
        params["containers"], folder, required=request.state != "absent" and not host.lxc_missing
    )
    now = datetime.now(timezone.utc)
    if request.state == "restored" and not check_mode:  # containers that belong together go back together, or none does
        predicting = Host(predicting=True)
        predicting.task_folders.add(folder)
        dry_run = partial(_manage, request, predicting, now)
        result = work_through(
            [Entry(e.location, e.named) for e in entries], dry_run, key="containers", doing="check", warnings=()
        )
        if result.get("failed"):
            return {"changed": False, "failed": True, "msg": f"{result['msg']}\nNothing was restored"}
    doing = {"present": "take a snapshot", "absent": "remove a snapshot", "restored": "restore"}[request.state]
    return work_through(entries, partial(_manage, request, host, now), key="containers", doing=doing, warnings=warnings)


def _manage(request: Request, host: Host, now: datetime, entry: Entry) -> None:
    with nullcontext(-1) if host.predicting else lock_container(entry.location) as lock:
        actual, snapshots = observe_one(entry.location, host), read_snapshots(entry.location)
        result = entry.result
        result.update(snapshot=request.name, actions=[], paused=0.0, removed=[])
        if request.state == "present" and not entry.named and unfinished(actual):
            entry.warnings.append(f"it was skipped: {unfinished(actual)}")
            return
        users = {each.name: _users(each.path, actual, host) if _prunes(request) else [] for each in snapshots}
        names = {name: [user.location.name for user in found] for name, found in users.items()}
        plan = plan_snapshots(request, actual, snapshots, names, now)
        config = actual.config or LxcConfig.parse("")
        entry.warnings += plan.warnings
        result.update(snapshot=plan.name)
        before = [each.name for each in snapshots]
        after = [name for name in before if name not in {each.name for each in plan.remove}] + [plan.name] * plan.take
        scope = Scope(())
        if plan.restore:
            restored, scope = _check_restore(plan.restore, actual, config, host)
            before, after = config.text.splitlines(), [f"# files: as in {plan.name}", *restored.text.splitlines()]
        if host.predicting:
            result.update(changed=bool(plan.actions), actions=plan.actions, removed=[each.name for each in plan.remove])
        copier = Copier(request.timeout, [lock])
        if plan.take and not host.predicting:
            pause = Pause(actual.location, host)
            taken = apply.take(actual, config, plan.name, copier, pause.at_rest(), automatic=not request.name)
            result.update(changed=True, actions=["taken"], paused=round(pause.seconds, 3), method=taken.manifest.method)
        if plan.restore and not host.predicting:
            result.update(changed=True)
            old = apply.Restore(actual, config, request, host, copier).run(plan.restore, scope)
            result.update(actions=plan.actions)
            if old.name != plan.name:
                apply.remove(actual, old, _scope(old.path, actual, host), copier)
        for snapshot in () if host.predicting else plan.remove:
            apply.remove(actual, snapshot, _scope(snapshot.path, actual, host), copier)
            result.update(changed=True, actions=plan.actions, removed=[*result["removed"], snapshot.name])
        entry.before, entry.after = before, after


def _prunes(request: Request) -> bool:
    return request.state == "absent" or request.keep_last is not None


def _check_restore(snapshot: Snapshot, actual: Actual, current: LxcConfig, host: Host) -> tuple[LxcConfig, Scope]:
    """The config that it would get, and what the restore overwrites. Raises if that would do harm."""
    location, mounts = actual.location, read_mounts(os.getpid())
    config = restored(snapshot, *snapshot.settings(), actual).config
    layer = storage_of(current).layer
    scope = _scope(layer.path, actual, host)
    own = (Need(locate(path, mounts), f"the mount source {path} lies in its rootfs") for path in bound_sources(current))
    # What is mounted inside the rootfs is not seen by the copy.
    scope = Scope(scope.to_delete, (*scope.kept, *own), frozenset(mount.point for mount in mounts))
    problems = [scope.refusal(mounts), claim_conflict(config, location, claim_facts(host))]
    for problem in filter(None, problems):
        raise ContainerError(f"the snapshot {snapshot.name} cannot be restored: {problem}")
    if problem := parse_error(config):
        raise ContainerError(f"LXC cannot load the config of the snapshot {snapshot.name}: {problem}")
    return config, scope


def _users(path: str, actual: Actual, host: Host) -> list[User]:
    return neighbours(host).users_of([locate(path, read_mounts(os.getpid()))], actual.location)


def _scope(path: str, actual: Actual, host: Host) -> Scope:
    users = _users(path, actual, host)
    needs = (Need(user.place, f"the container {user.location.name} uses {user.place.real}") for user in users)
    return Scope((locate(path, read_mounts(os.getpid())),), tuple(needs))
