"""Takes, restores and removes snapshots."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, ContextManager, Sequence

from ..._host import guard
from ..._host.errors import BerthError, describe
from ..._host.files import remove_directory, rename, write_atomically
from ..._host.paths import exists
from .. import record
from ..apply.copies.capture import Pause
from ..apply.copies.freeze_budget import FreezeBudget
from ..apply.copies.snapshot import take_snapshot
from ..apply.copies.workspace import NAME, Workspace
from ..apply.guest_network import fit_guest
from ..apply.runner import Handler, Handlers, Job
from ..errors import ContainerError
from ..hold import RESTORING, held
from ..model import SNAPSHOTS_DIRECTORY
from ..storage.copying import Copier
from ..storage.shifting import shift
from ..storage.snapshots import Snapshot, read_snapshot, snapshot_path
from ..storage.views import pair
from .plan import Request
from .restore import overwrites, restored, shifts
from .steps import DiscardSnapshot, RenameSnapshot, RestoreSnapshot, StopForRestore, TakeSnapshot


class SnapshotWork:
    """The handlers of the steps, with the time-outs of one task."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.handlers: Handlers = {
            TakeSnapshot: Handler(self._take),
            StopForRestore: Handler(self._stop, self._discard_old_state),
            RestoreSnapshot: Handler(self._restore, self._roll_back),
            DiscardSnapshot: Handler(lambda step, job: self._remove(step.name, job)),
            RenameSnapshot: Handler(self._rename),
        }

    def _take(self, step: TakeSnapshot, job: Job) -> None:
        pause = Pause(step.actual.location, job.host, self._request.max_freeze)
        method = self._save(step, job, pause.at_rest(), pause.budget)
        job.outcome.warnings += pause.warnings
        job.outcome.details.update(paused=round(pause.seconds, 3), method=method)

    def _stop(self, step: StopForRestore, job: Job) -> None:
        actual, timeout = step.old_state.actual, self._request.stop_timeout
        job.downtime.manage(actual, stock_enabled=actual.unit.stock_enabled)
        if step.is_saved:
            job.downtime.begin(step.resume, timeout)
        else:
            self._save(step.old_state, job, job.downtime.stopped(step.resume, timeout))
        guard.check(step.overwritten)

    def _discard_old_state(self, step: StopForRestore, job: Job) -> None:
        if not step.is_saved and exists(snapshot_path(job.outcome.location, step.old_state.name)):
            self._remove(step.old_state.name, job)

    def _restore(self, step: RestoreSnapshot, job: Job) -> None:
        self._overwrite([*filter(None, [step.first]), step.snapshot], step.old_state, job)

    def _rename(self, step: RenameSnapshot, job: Job) -> None:
        rename(snapshot_path(job.outcome.location, step.old), snapshot_path(job.outcome.location, step.new))

    def _roll_back(self, step: RestoreSnapshot, job: Job) -> None:
        name, outcome = step.old_state.name, job.outcome
        outcome.actions.append("rolled_back")
        try:
            old = read_snapshot(outcome.location, name)
            if old is None:
                raise ContainerError("the snapshot is gone")
            job.downtime.begin(job.downtime.state, self._request.stop_timeout)
            job.downtime.stop(self._request.stop_timeout)  # a failed start may have left the container running
            self._overwrite([old], step.old_state, job)
            self._remove(name, job)
            outcome.recovery = "The container is as it was before"
        except (BerthError, OSError) as error:
            outcome.recovery = f"The old state is the snapshot {name}, and restoring that failed too: {describe(error)}"

    def _save(
        self, step: TakeSnapshot, job: Job, at_rest: ContextManager[Any], budget: FreezeBudget | None = None
    ) -> str:
        """Takes the snapshot, and returns the method."""
        arguments = (step.name, step.actual, step.config, step.data, self._copier(job), at_rest)
        return take_snapshot(*arguments, budget=budget, automatic=step.automatic, whole=step.whole).method

    def _overwrite(self, in_order: Sequence[Snapshot], old_state: TakeSnapshot, job: Job) -> None:
        """Writes the files of each snapshot, and the settings of the last. The hold keeps a mix from starting."""
        actual, snapshot, copier = old_state.actual, in_order[-1], self._copier(job)
        location, settings = actual.location, restored(snapshot, *snapshot.settings(), actual)
        write_atomically(location.file("config"), held(old_state.config, RESTORING, old_state.name).text)
        for each in in_order:
            for saved, storage in overwrites(each, old_state.data):
                with pair(saved, storage, copier) as (inside, source, target):
                    inside.overwrite(source, target)
                    for path in ("", *storage.below):
                        inside.flush(f"{target}/{path}")
            for tree in shifts(each, each.settings()[0], old_state.config, old_state.data, location):
                shift(tree, copier)
        copier.copy_files(snapshot.manifest.files, f"{snapshot.path}/files", location.directory)
        record.write_record(location, settings.record)
        write_atomically(location.file("config"), settings.config.text)
        if settings.record.guest_network != actual.record.guest_network:  # the restored files have the old addresses
            fit_guest(location, settings.config)
            record.write_record(location, replace(settings.record, guest_network=actual.record.guest_network))
        job.downtime.resume()

    def _remove(self, name: str, job: Job) -> None:
        location = job.outcome.location
        with Workspace(location.file(NAME)).discarded(self._copier(job)):
            rename(snapshot_path(location, name), location.file(NAME))
        with suppress(OSError):  # other snapshots are left
            remove_directory(location.file(SNAPSHOTS_DIRECTORY))

    def _copier(self, job: Job) -> Copier:
        return Copier(self._request.timeout, [job.lock])
