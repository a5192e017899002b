"""The steps of lxc_snapshot. apply.py carries them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._formats.lxc_config import LxcConfig
from ..._host.guard import Scope
from ..data import Data
from ..model import Actual
from ..steps import Destructive, Step
from ..storage.snapshots import Snapshot


@dataclass(frozen=True)
class TakeSnapshot(Step):
    action = "taken"
    actual: Actual
    config: LxcConfig
    data: Data
    name: str
    automatic: bool = False  # it is named after the time, and keep_last may prune it
    whole: bool = False  # see SnapshotManifest

    def report(self, details: dict[str, Any]) -> None:
        details["mounts_left_out"] = [mount.source for mount in self.data.not_in(self.data.in_snapshot)]


@dataclass(frozen=True)
class RenameSnapshot(Step):
    old: str
    new: str


@dataclass(frozen=True)
class StopForRestore(Step):
    """Stops the container, with its state saved in a snapshot."""

    old_state: TakeSnapshot
    is_saved: bool  # an interrupted restore has taken that snapshot
    resume: str  # the state to go back to
    overwritten: Scope  # the guard can check it only once the container is stopped


@dataclass(frozen=True)
class RestoreSnapshot(Step):
    """Overwrites the stopped container with the snapshot, and starts it again."""

    action = "restored"
    snapshot: Snapshot
    old_state: TakeSnapshot
    first: Snapshot | None = None  # is restored before it

    def report(self, details: dict[str, Any]) -> None:
        details["old_state"] = self.old_state.name


@dataclass(frozen=True)
class DiscardSnapshot(Destructive):
    """Removes a snapshot that a newer snapshot replaces."""

    name: str

    def report(self, details: dict[str, Any]) -> None:
        details["removed"].append(self.name)


class RemoveSnapshot(DiscardSnapshot):
    action = "removed"
