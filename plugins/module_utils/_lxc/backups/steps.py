"""The steps of a backup. apply.py carries them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from ..._formats.lxc_config import LxcConfig
from ..data import DataMount
from ..model import Actual
from ..record import Record
from ..steps import Step
from ..storage.base import Storage
from ..storage.last_backup import LastBackup
from ..storage.tarballs import BackupManifest


@dataclass(frozen=True)
class Identify(Step):
    """Stores the id that the container's backups belong to, and where they are made."""

    record: Record


@dataclass(frozen=True)
class RunBeforeCommand(Step):
    actual: Actual


@dataclass(frozen=True)
class BackUp(Step):
    action = "backed_up"
    actual: Actual
    config: LxcConfig
    manifest: BackupManifest
    rootfs: Storage
    mounts: Sequence[DataMount]  # for mounts/0/, mounts/1/ and so on
    address: str  # in the store
    work: str  # the path of the workspace
    last: LastBackup  # what the new backup is added to
    in_place: bool  # nothing writes to the files, so they need not be copied first

    def report(self, details: dict[str, Any]) -> None:
        details["path"] = self.address


@dataclass(frozen=True)
class Prune(Step):
    action = "pruned"
    address: str

    def report(self, details: dict[str, Any]) -> None:
        details["pruned"].append(self.address)


@dataclass(frozen=True)
class NoteFailure(Step):
    """Stores the error beside the container's config, where the audit finds it."""

    message: str


@dataclass(frozen=True)
class NoteDisabled(Step):
    """Stores whether the container's policy turns its backups off, so that the audit knows."""

    disabled: bool
