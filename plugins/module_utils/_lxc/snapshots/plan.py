"""Decides which snapshot of a container is taken or restored, and which are removed."""

from __future__ import annotations

from datetime import datetime
from fnmatch import fnmatchcase
from itertools import count
from typing import Any, Collection, Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.guard import Scope
from ..._host.inputs import check_globs, parse_list
from ..._host.quantities import parse_duration
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.ephemeral import is_ephemeral
from ..hold import RESTORING, hold_of
from ..model import Actual, Carried, Copying, How
from ..record import Record
from ..selection import copyable_config
from ..steps import Step
from ..storage.snapshots import Snapshot
from ..values import container_name, whole_number
from .steps import RemoveSnapshot, RestoreSnapshot, StopForRestore, TakeSnapshot


class Request(NamedTuple):
    state: str
    name: str = ""
    keep_last: int | None = None
    stop_timeout: float = 60
    timeout: float = 21600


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
    if keep_last is not None:
        if state == "restored":
            raise BerthError("keep_last does not go with state: restored; prune in a task of its own")
        whole_number(keep_last, option="keep_last", lowest=int(state == "present" and name is None))
    timeouts = (parse_duration(params[option], option=option) for option in ("stop_timeout", "timeout"))
    return Request(state, name or "", keep_last, *timeouts)


def plan_snapshots(
    request: Request, actual: Actual, snapshots: Sequence[Snapshot], scopes: Mapping[str, Scope], now: datetime
) -> SnapshotPlan:
    """`snapshots` has the oldest first. `scopes` has what the removal of each would delete, and who needs that."""
    names = [snapshot.name for snapshot in snapshots]
    name = request.name or (timed_name("auto", now, names) if request.state == "present" else "")
    steps: list[Step] = []
    if request.state == "present" and name not in names:
        steps.append(TakeSnapshot(actual, _config(actual), name, automatic=not request.name))
    needed = {each: scope.kept[0].refusal for each, scope in scopes.items() if scope.kept}
    if interrupted := hold_of(actual.config, RESTORING):
        needed[interrupted.subject] = "the snapshot holds the state from before a restore that was interrupted"
    named = [each for each in names if request.state == "absent" and fnmatchcase(each, name)]
    if refused := next((each for each in named if each in needed), ""):
        raise ContainerError(f"the snapshot {refused} cannot be removed: {needed[refused]}")
    automatic = [each.name for each in reversed(snapshots) if each.manifest.automatic and each.name not in named]
    counted = int(bool(steps) and not request.name)  # the new snapshot
    surplus = [] if request.keep_last is None else automatic[request.keep_last - counted :]
    surplus = [each for each in reversed(surplus) if each != name]
    removed = [*named, *(each for each in surplus if each not in needed)]
    remaining = [each for each in (*names, *([name] if steps else [])) if each not in removed]
    warnings = [f"the snapshot {each} is kept: {needed[each]}" for each in surplus if each in needed]
    return SnapshotPlan(name, [*steps, *(RemoveSnapshot(scopes[each], each) for each in removed)], remaining, warnings)


def plan_restore(
    name: str, actual: Actual, snapshots: Sequence[Snapshot], overwritten: Scope, now: datetime
) -> tuple[StopForRestore, RestoreSnapshot]:
    """After an interrupted restore, the old state is the snapshot which that restore took."""
    config, by_name = _config(actual, RESTORING), {snapshot.name: snapshot for snapshot in snapshots}
    if name not in by_name:
        raise ContainerError(f"there is no snapshot {name!r}; the container has: {', '.join(by_name) or 'none'}")
    interrupted = hold_of(config, RESTORING)
    saved = by_name.get(interrupted.subject) if interrupted else None
    old_state = TakeSnapshot(actual, config, saved.name if saved else timed_name("before-restore", now, by_name))
    resume = saved.manifest.state if saved else actual.lasting_state
    return StopForRestore(old_state, bool(saved), resume, overwritten), RestoreSnapshot(by_name[name], old_state)


def timed_name(prefix: str, now: datetime, taken: Collection[str]) -> str:
    first = f"{prefix}-{now:%Y%m%dT%H%M%SZ}"
    return next(name for name in (f"{first}-{n}" if n > 1 else first for n in count(1)) if name not in taken)


def restored(snapshot: Snapshot, config: LxcConfig, record: Record, actual: Actual) -> Carried:
    """The container's settings once the snapshot, which holds this config and record, is restored."""
    return carry(Copying(How.REVERT, snapshot.manifest.folder, config, record, actual))


def _config(actual: Actual, *allowed_holds: str) -> LxcConfig:
    config = copyable_config(actual, *allowed_holds)
    if is_ephemeral(config):
        raise ContainerError("the container is ephemeral, so its next stop deletes its snapshots; use lxc_backup")
    return config
