"""The record of a switch in progress, and its backups. With it a later run can finish or undo the switch."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Iterable

from .._host import files
from .._host.errors import BerthError
from .._host.paths import encode
from .tree import Edit, Tree

STATE = "/var/lib/berth/cgroup-driver"
FORMAT = 1
KEPT_BACKUPS = 10
_JOURNAL = f"{STATE}/journal.json"
_BACKUPS = f"{STATE}/backups"


@dataclass
class Journal:
    goal: dict[str, Any]  # driver, components and exclude_handlers
    started: float
    backup: str
    # path -> existed, the SHA-256 of each text written there, and the directories made for it
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    services: dict[str, bool] = field(default_factory=dict)  # to be restarted -> whether it ran before
    restarted: list[str] = field(default_factory=list)  # those whose restart has begun
    containers: list[str] = field(default_factory=list)  # Docker's, which must run again
    static_pods: list[str] = field(default_factory=list)
    removed_pods: list[str] = field(default_factory=list)
    undoing: bool = False

    @classmethod
    def begin(cls, goal: dict[str, Any]) -> Journal:
        now = time.time()
        stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}Z"
        return cls(goal, now, f"{_BACKUPS}/{stamp}")

    @classmethod
    def load(cls, tree: Tree) -> Journal | None:
        path = tree.real(_JOURNAL)
        text = files.read_text(path)
        if text is None:
            return None
        try:
            record = json.loads(text)
            if record.pop("format") > FORMAT:
                raise BerthError(f"{path} was written by a newer berth.containers; upgrade the collection")
            return cls(**record)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise BerthError(
                f"{path} records an interrupted switch but is damaged; compare the files with the newest of "
                f"{_BACKUPS}, then delete it"
            ) from None

    def save(self, tree: Tree) -> None:
        _write_private(tree.real(_JOURNAL), json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n")

    def close(self, tree: Tree) -> None:
        for directory in {STATE, *map(os.path.dirname, self.files)}:
            for leftover in tree.glob(f"{directory}/.berth-*.tmp"):  # of a write that was killed
                files.remove(tree.real(leftover))
        files.remove(tree.real(_JOURNAL))
        files.sync_directory(tree.real(STATE))

    def drop_old_backups(self, tree: Tree) -> None:
        backups = [name for name in tree.names(_BACKUPS) if re.fullmatch(r"\d{8}T\d{6}\.\d{6}Z", name)]
        for name in [name for name in backups if not self.backup.endswith(name)][: 1 - KEPT_BACKUPS]:
            shutil.rmtree(f"{tree.real(_BACKUPS)}/{name}", ignore_errors=True)

    def abandon(self, tree: Tree) -> None:
        """For a switch that could not begin: its half-made backup must not push a real one out."""
        with suppress(OSError):
            files.remove(tree.real(_JOURNAL))
            shutil.rmtree(tree.real(self.backup))

    def back_up(self, tree: Tree, edits: Iterable[Edit]) -> None:
        """A file that an earlier attempt has saved keeps that original, unless its owner has changed it since."""
        for edit in edits:
            if edit.path not in self.files or self._is_foreign(tree, edit.path, edit.before):
                if edit.before is not None:
                    _write_private(tree.real(f"{self.backup}/files{edit.path}"), edit.before)
                made = [path for path in _ancestors(edit.path) if not os.path.isdir(tree.real(path))]
                self.files[edit.path] = {"existed": edit.before is not None, "written": [], "directories": made}
            self.files[edit.path]["written"].append(_digest(edit.after))
        if self.files:
            manifest = {"format": FORMAT, "goal": self.goal, "files": self.files}
            _write_private(tree.real(f"{self.backup}/manifest.json"), json.dumps(manifest, indent=2) + "\n")

    def original(self, tree: Tree, path: str) -> str | None:
        if not self.files[path]["existed"]:
            return None
        saved = f"{self.backup}/files{path}"
        text = files.read_text(tree.real(saved))
        if text is None:
            raise BerthError(f"the backup {saved} is missing; check {path}, then delete {_JOURNAL}")
        return text

    def restore(self, tree: Tree) -> list[str]:
        """Returns warnings: a file that someone has edited since is theirs now."""
        warnings = []
        for path, record in self.files.items():
            original, current = self.original(tree, path), files.read_text(tree.real(path))
            if self._is_foreign(tree, path, current):
                warnings.append(f"{path} was changed after the switch began, so it was not restored from {self.backup}")
            elif original is None:
                files.remove(tree.real(path))
                for directory in record["directories"]:
                    with suppress(OSError):
                        os.rmdir(tree.real(directory))
            elif current != original:
                files.write_atomically(tree.real(path), original)
        return warnings

    def _is_foreign(self, tree: Tree, path: str, text: str | None) -> bool:
        """Neither the original nor anything that this switch wrote."""
        return text != self.original(tree, path) and _digest(text or "") not in self.files[path]["written"]


def _ancestors(path: str) -> list[str]:
    parent = os.path.dirname(path)
    return [] if parent == "/" else [parent, *_ancestors(parent)]


def _digest(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()


def _write_private(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    files.write_atomically(path, text, mode=0o600)
