"""The journal of a change in progress, and its backups. A later run uses it to finish, verify or undo the change."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, ClassVar, Iterable, TypeVar

from .._host import files, paths, stored
from .._host.errors import BerthError
from .tree import Edit, Tree

J = TypeVar("J", bound="Journal")

FORMAT = 1
KEPT_BACKUPS = 10


@dataclass
class SavedFile:
    """The keys of an entry in `files`."""

    existed: bool
    written: list[str]  # the SHA-256 of each text that was written there
    directories: list[str]  # the directories that were created for the file
    unknown: dict[str, Any] = field(default_factory=dict)


@dataclass
class Manifest:
    """The contents of a backup. The manifest is kept after the journal is deleted."""

    goal: dict[str, Any]
    files: dict[str, dict[str, Any]]
    unknown: dict[str, Any] = field(default_factory=dict)


@dataclass
class Journal:
    """A subclass names its directory, and adds the fields that its stages need."""

    directory: ClassVar[str]

    goal: dict[str, Any]  # the request, so that a later run can tell whether it wants the same change
    started: float
    backup: str
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # path -> a SavedFile
    services: dict[str, bool] = field(default_factory=dict)  # service to restart -> whether it was running before
    restarted: list[str] = field(default_factory=list)  # the stages that have begun
    undoing: bool = False
    unknown: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def path(cls) -> str:
        return f"{cls.directory}/journal.json"

    @classmethod
    def begin(cls: type[J], goal: dict[str, Any]) -> J:
        now = time.time()
        stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}Z"
        return cls(goal, now, f"{cls.directory}/backups/{stamp}")

    @classmethod
    def load(cls: type[J], tree: Tree) -> J | None:
        """The journal of a change that has not ended, or None."""
        path = tree.real(cls.path())
        text = files.read_text(path)
        if text is None:
            return None
        try:
            journal = stored.load(cls, text, path=path, newest=FORMAT)
            for record in journal.files.values():
                stored.build(SavedFile, record)
        except stored.Damaged as error:
            raise BerthError(
                f"{path} records an interrupted switch but is damaged ({error}); compare the files with the newest of "
                f"{cls.directory}/backups, then delete the journal"
            ) from None
        return journal

    def save(self, tree: Tree) -> None:
        _write_private(tree.real(self.path()), stored.dump(self, version=FORMAT))

    def close(self, tree: Tree) -> None:
        """Ends the change. The backup stays."""
        for directory in {self.directory, *map(os.path.dirname, self.files)}:
            files.remove_temporary_files(tree.real(directory))
        files.remove(tree.real(self.path()))
        files.sync_directory(tree.real(self.directory))

    def drop_old_backups(self, tree: Tree) -> None:
        directory = f"{self.directory}/backups"
        backups = [name for name in tree.names(directory) if re.fullmatch(r"\d{8}T\d{6}\.\d{6}Z", name)]
        for name in [name for name in backups if not self.backup.endswith(name)][: 1 - KEPT_BACKUPS]:
            shutil.rmtree(paths.encode(f"{tree.real(directory)}/{name}"), ignore_errors=True)

    def abandon(self, tree: Tree) -> None:
        """Deletes a change that could not begin, so that its incomplete backup does not push a complete backup out."""
        with suppress(OSError):
            files.remove(tree.real(self.path()))
            shutil.rmtree(paths.encode(tree.real(self.backup)))

    def back_up(self, tree: Tree, edits: Iterable[Edit]) -> None:
        """Saves the originals. A backup from an earlier attempt is kept, unless someone has edited the file since."""
        for edit in edits:
            if edit.path not in self.files or self._is_foreign(tree, edit.path, edit.before):
                if edit.before is not None:
                    _write_private(tree.real(f"{self.backup}/files{edit.path}"), edit.before)
                parents = map(str, PurePosixPath(edit.path).parents)
                missing = [path for path in parents if not paths.is_directory(tree.real(path))]
                self.files[edit.path] = {"existed": edit.before is not None, "written": [], "directories": missing}
            self.files[edit.path]["written"].append(_digest(edit.after))
        if self.files:
            self._write_manifest(tree.real(f"{self.backup}/manifest.json"))

    def original(self, tree: Tree, path: str) -> str | None:
        if not self.files[path]["existed"]:
            return None
        saved = f"{self.backup}/files{path}"
        text = files.read_text(tree.real(saved))
        if text is None:
            raise BerthError(f"the backup {saved} is missing; check {path}, then delete {self.path()}")
        return text

    def restore(self, tree: Tree) -> list[str]:
        """Restores the originals. A file that someone else has edited is kept, and gets a warning in the result."""
        warnings = []
        for path, record in self.files.items():
            original, current = self.original(tree, path), files.read_text(tree.real(path))
            if self._is_foreign(tree, path, current):
                warnings.append(f"{path} was changed after the switch began, so it was not restored from {self.backup}")
            elif original is None:
                files.remove(tree.real(path))
                for directory in record["directories"]:
                    with suppress(OSError):
                        files.remove_directory(tree.real(directory))
            elif current != original:
                files.write_atomically(tree.real(path), original)
        return warnings

    def _write_manifest(self, path: str) -> None:
        manifest = Manifest(self.goal, self.files)
        with suppress(stored.Damaged):  # the journal has every key that this release knows
            manifest.unknown = stored.load(Manifest, files.read_text(path) or "", path=path, newest=FORMAT).unknown
        _write_private(path, stored.dump(manifest, version=FORMAT))

    def _is_foreign(self, tree: Tree, path: str, text: str | None) -> bool:
        """Whether the text is neither the original nor anything that this change wrote."""
        return text != self.original(tree, path) and _digest(text or "") not in self.files[path]["written"]


def _digest(text: str) -> str:
    return hashlib.sha256(paths.encode(text)).hexdigest()


def _write_private(path: str, text: str) -> None:
    files.make_directories(os.path.dirname(path))
    files.write_atomically(path, text, mode=0o600)
