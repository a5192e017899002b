"""Applies edits and ordered stages, or undoes them. Knows nothing about any particular program."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Callable, Optional, Sequence

from .._host import files
from .._host.errors import BerthError, describe
from .journal import Journal
from .tree import Edit, Tree
from .writable import try_writing

Step = Optional[Callable[[], object]]


@dataclass(frozen=True)
class Stage:
    """One part of a change. Each of its steps raises on failure.

    A named stage is recorded in the journal before it runs, and is verified or undone only if it has begun, in this run
    or an earlier run. The steps of an unnamed stage always run, so they must be safe to repeat.
    """

    name: str = ""
    do: Step = None
    verify: Step = None
    undo: Step = None
    takes_along: Sequence[str] = ()  # later stages that must be undone too once this stage has begun


class Transaction:
    """Call `prepare`, `apply` and `commit`, or `undo` after a failure. A later run can take over at any point."""

    def __init__(self, tree: Tree, journal: Journal) -> None:
        self.tree, self.journal = tree, journal
        self.warnings: list[str] = []

    def prepare(self, edits: Sequence[Edit]) -> None:
        """Saves the originals and the journal, and touches nothing else."""
        for edit in edits:
            self._require_unchanged(edit)
        self.journal.back_up(self.tree, edits)
        self.journal.save(self.tree)
        self.journal.drop_old_backups(self.tree)

    def trial_stage(self, edits: Sequence[Edit]) -> Stage:
        """A stage that fails if writing the edits would. Put it before any stage that stops something."""
        return Stage(do=lambda: self._try(edits))

    def write_stage(self, edits: Sequence[Edit]) -> Stage:
        """The stage that writes these edits. Its undo restores every file in the journal."""
        return Stage(do=lambda: self._write(edits), undo=lambda: self.warnings.extend(self.journal.restore(self.tree)))

    def apply(self, stages: Sequence[Stage]) -> None:
        """Runs each stage, and verifies it before the next."""
        for stage in stages:
            if stage.do:
                self._begin(stage)
                stage.do()
            self.verify([stage])

    def verify(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            if stage.verify and self._has_begun(stage):
                stage.verify()

    def commit(self) -> None:
        self.journal.close(self.tree)

    def undo(self, stages: Sequence[Stage]) -> None:
        """Undoes the stages in forward order, because a service needs its files and its dependencies restored first.

        Every stage is tried. If any fails, the journal is kept, so that the next run tries again.
        """
        self.journal.undoing = True
        with suppress(OSError):  # a full disk may be the very reason for the rollback
            self.journal.save(self.tree)
        failures = []
        for stage in stages:
            try:
                if stage.undo and self._has_begun(stage):
                    stage.undo()
            except Exception as error:
                failures.append(describe(error))
        if failures:
            raise BerthError("; ".join(failures))
        self.journal.close(self.tree)

    def _has_begun(self, stage: Stage) -> bool:
        return not stage.name or stage.name in self.journal.restarted

    def _begin(self, stage: Stage) -> None:
        if not self._has_begun(stage):
            begun = self.journal.restarted
            begun += [name for name in (stage.name, *stage.takes_along) if name not in begun]
            self.journal.save(self.tree)

    def _try(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            try_writing(self.tree.real(edit.path), edit.after)

    def _write(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            files.make_directories(os.path.dirname(self.tree.real(edit.path)))
            self._require_unchanged(edit)
            files.write_atomically(self.tree.real(edit.path), edit.after, mode=edit.mode)

    def _require_unchanged(self, edit: Edit) -> None:
        """Raises if the file has changed since it was read. The lock keeps out other runs, but not an editor."""
        if files.read_text(self.tree.real(edit.path)) != edit.before:
            raise BerthError(f"{edit.path} was changed by something else during the switch, and was kept; run again")
