"""Decides which snapshot of a container is taken, and which are removed."""

from __future__ import annotations

from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.guard import Scope
from ..._host.inputs import check_globs, parse_list
from ..._host.quantities import parse_duration
from ..data import Data
from ..errors import ContainerError
from ..features.ephemeral import is_ephemeral
from ..hold import RESTORING, hold_of
from ..model import Actual
from ..selection import copyable_config
from ..steps import Step
from ..storage.snapshots import Snapshot
from ..storage.times import parse_time, timed_name
from ..values import container_name, whole_number
from .steps import DiscardSnapshot, RemoveSnapshot, RenameSnapshot, TakeSnapshot

_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


class Request(NamedTuple):
    state: str
    name: str = ""
    keep_last: int | None = None
    stop_timeout: float = 60
    timeout: float = 21600
    replace: bool | None = None
    max_freeze: float = 5


class SnapshotPlan(NamedTuple):
    name: str  # of the snapshot that the task is about
    steps: Sequence[Step]
    remaining: Sequence[str]  # the names of the snapshots afterwards
    warnings: Sequence[str]


def read_request(params: Mapping[str, Any]) -> Request:
    state, name, keep_last = params["state"], params["name"], params["keep_last"]
    if name is not None and state == "absent":
        check_globs([name], option="name")
        if parse_list([name]) != [name]:
            raise BerthError(f"name: {name!r} matches no snapshot; give one name or one glob")
    elif name is not None:
        container_name(name)
    if name is None and (state == "restored" or (state == "absent" and keep_last is None)):
        raise BerthError(f"state: {state} needs the name of a snapshot")
    if params["replace"] and (state != "present" or name is None):
        raise BerthError("replace goes only with state: present and a name")
    if keep_last is not None:
        if state == "restored":
            raise BerthError("keep_last does not go with state: restored; prune in a task of its own")
        whole_number(keep_last, option="keep_last", lowest=int(state == "present" and name is None))
    stop_timeout, timeout = (parse_duration(params[option], option=option) for option in ("stop_timeout", "timeout"))
    max_freeze = parse_duration(params["max_freeze"], option="max_freeze")
    return Request(state, name or "", keep_last, stop_timeout, timeout, params["replace"], max_freeze)


def plan_snapshots(
    request: Request,
    actual: Actual,
    read_data: Callable[[LxcConfig], Data],
    snapshots: Sequence[Snapshot],
    scopes: Mapping[str, Scope],
    now: datetime,
) -> SnapshotPlan:
    """`snapshots` has the oldest first. `scopes` has what the removal of each would delete, and who needs that."""
    created = {snapshot.name: parse_time(snapshot.manifest.created) for snapshot in snapshots}
    name = request.name or (timed_name("auto", now, created) if request.state == "present" else "")
    needed = {each: scope.kept[0].refusal for each, scope in scopes.items() if scope.kept}
    if interrupted := hold_of(actual.config, RESTORING):
        needed[interrupted.subject] = "the snapshot holds the state from before a restore that was interrupted"
    named = [each for each in created if (request.state == "absent" or request.replace) and fnmatchcase(each, name)]
    if refused := next((each for each in named if each in needed), ""):
        raise ContainerError(f"the snapshot {refused} cannot be removed: {needed[refused]}")

    surplus, misdated = _surplus(request, [each for each in snapshots if each.name not in named], now)
    warnings = [f"the snapshot {each} is kept: {needed[each]}" for each in surplus if each in needed]
    warnings += [f"the snapshot {each} is dated in the future, and is neither counted nor pruned" for each in misdated]

    steps: list[Step] = [RemoveSnapshot(scopes[each], each) for each in named]
    if request.state == "present" and (request.replace or name not in created):
        config = snapshot_config(actual)
        # The old snapshot goes only once the new snapshot is complete, under a name of its own.
        first_name = timed_name(f"{name}-new", now, created) if named else name
        take = TakeSnapshot(actual, config, read_data(config), first_name, automatic=not request.name)
        require_sources(take.data, actual)
        steps = [take, DiscardSnapshot(scopes[name], name), RenameSnapshot(first_name, name)] if named else [take]
    elif request.state == "present" and request.replace is None:
        warnings.append(
            f"no new snapshot was taken: {name} exists, and is {_age(created[name], now)}. "
            "Set replace: true to take it anew, or replace: false to keep it without this warning"
        )
    steps += [RemoveSnapshot(scopes[each], each) for each in surplus if each not in needed]
    gone = {*named, *(each for each in surplus if each not in needed)}
    remaining = [each for each in created if each not in gone]
    if request.state == "present" and name not in remaining:
        remaining.append(f"{name} (taken anew)" if named else name)
    return SnapshotPlan(name, steps, remaining, warnings)


def _surplus(request: Request, snapshots: Sequence[Snapshot], now: datetime) -> tuple[list[str], list[str]]:
    """The snapshots beyond `keep_last`, and those from a wrong clock, which would displace good snapshots for years."""
    if request.keep_last is None:
        return [], []
    automatic = {each.name: parse_time(each.manifest.created) for each in snapshots if each.manifest.automatic}
    dated = [name for name, created in automatic.items() if created <= now]
    takes_one = request.state == "present" and not request.name
    beyond = dated[: max(0, len(dated) + takes_one - request.keep_last)]
    return [name for name in beyond if name != request.name], [name for name in automatic if name not in dated]


def _age(created: datetime, now: datetime) -> str:
    seconds = int((now - created).total_seconds())
    if seconds < 0:
        return f"dated in the future, {created:%Y-%m-%d %H:%M} UTC"
    unit, length = next((unit, length) for unit, length in _UNITS.items() if seconds >= 2 * length or length == 1)
    return f"{seconds // length} {unit} old, from {created:%Y-%m-%d %H:%M} UTC"


def snapshot_config(actual: Actual, *allowed_holds: str) -> LxcConfig:
    config = copyable_config(actual, *allowed_holds)
    if is_ephemeral(config):
        raise ContainerError("the container is ephemeral, so its next stop deletes its snapshots; use lxc_backup")
    return config


def require_sources(data: Data, actual: Actual) -> None:
    """Raises if a mount with `snapshot: true` has lost its source, which a snapshot or a restore would pass over."""
    for mount in data.mounts:
        if mount.is_missing and mount.target in actual.record.mounts_in_snapshots:
            raise ContainerError(
                f"the mount {mount.target} has snapshot: true, but its source {mount.source} does not exist; create "
                "the directory, which the restore of a snapshot then fills"
            )
