"""Decides which snapshot of a container is taken or restored, and which are removed."""

from __future__ import annotations

from datetime import datetime
from fnmatch import fnmatchcase
from itertools import count
from typing import Any, Collection, Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.inputs import check_globs, parse_list
from ..._host.quantities import parse_duration
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.ephemeral import is_ephemeral
from ..hold import hold_of
from ..model import Actual, Carried, Copying, How
from ..record import Record
from ..selection import check_storage, unfinished
from ..storage.snapshots import Snapshot
from ..values import container_name, whole_number

# The reason of the hold while a container's files are overwritten. The snapshot of its old state follows.
RESTORING = "a restore was cut short; restore any snapshot, such as its old state "


class Request(NamedTuple):
    state: str
    name: str = ""
    keep_last: int | None = None
    stop_timeout: float = 60
    timeout: float = 21600


class SnapshotPlan(NamedTuple):
    name: str = ""  # of the snapshot that the task is about
    take: bool = False
    restore: Snapshot | None = None
    remove: tuple[Snapshot, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def actions(self) -> list[str]:
        done = {"taken": self.take, "restored": self.restore, "removed": self.remove}
        return [action for action, planned in done.items() if planned]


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
    request: Request, actual: Actual, snapshots: Sequence[Snapshot], users: Mapping[str, Sequence[str]], now: datetime
) -> SnapshotPlan:
    """`snapshots` has the oldest first, and `users` the containers that rely on each."""
    by_name = {snapshot.name: snapshot for snapshot in snapshots}
    if request.state == "restored":
        _check_container(actual, restoring=True)
        if request.name not in by_name:
            raise ContainerError(f"it has no snapshot {request.name!r}; it has: {', '.join(by_name) or 'none'}")
        return SnapshotPlan(request.name, restore=by_name[request.name])
    name = request.name or (timed_name("auto", now, by_name) if request.state == "present" else "")
    take = request.state == "present" and name not in by_name
    if take:
        _check_container(actual, restoring=False)
    needed = {each: f"the container {', '.join(others)} depends on it" for each, others in users.items() if others}
    needed[old_state(actual.config)] = "it holds the state from before a restore that was cut short"
    named = [each for each in snapshots if request.state == "absent" and fnmatchcase(each.name, name)]
    for snapshot in (each for each in named if each.name in needed):
        raise ContainerError(f"the snapshot {snapshot.name} cannot be removed: {needed[snapshot.name]}")
    automatic = [each for each in reversed(snapshots) if each.manifest.automatic and each not in named]
    surplus = [] if request.keep_last is None else automatic[request.keep_last - (not request.name and take) :]
    surplus = [each for each in reversed(surplus) if each.name != name]
    return SnapshotPlan(
        name,
        take=take,
        remove=(*named, *(each for each in surplus if each.name not in needed)),
        warnings=tuple(
            f"the snapshot {each.name} is kept: {needed[each.name]}" for each in surplus if each.name in needed
        ),
    )


def timed_name(prefix: str, now: datetime, taken: Collection[str]) -> str:
    first = f"{prefix}-{now:%Y%m%dT%H%M%SZ}"
    return next(name for name in (f"{first}-{n}" if n > 1 else first for n in count(1)) if name not in taken)


def old_state(config: LxcConfig | None) -> str:
    """The snapshot that a restore which was cut short took first; empty if there was no such restore."""
    reason = hold_of(config)
    return reason[len(RESTORING) :] if reason.startswith(RESTORING) else ""


def restored(snapshot: Snapshot, config: LxcConfig, record: Record, actual: Actual) -> Carried:
    """The container's settings once the snapshot, which holds this config and record, is restored."""
    return carry(Copying(How.REVERT, snapshot.manifest.folder, config, record, actual))


def _check_container(actual: Actual, *, restoring: bool) -> None:
    reason = "" if restoring and old_state(actual.config) else unfinished(actual)
    if reason:
        raise ContainerError(reason)
    check_storage(actual)
    if actual.config and is_ephemeral(actual.config):
        raise ContainerError("it is ephemeral, so its next stop deletes it and its snapshots; use lxc_backup")
