"""The steps of a backup. apply.py carries them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._formats.lxc_config import LxcConfig
from ..model import Actual
from ..steps import Step
from ..storage.tarballs import BackupManifest


@dataclass(frozen=True)
class BackUp(Step):
    action = "backed_up"
    actual: Actual
    config: LxcConfig
    manifest: BackupManifest
    address: str  # in the store
    work: str  # the path of the workspace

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
