"""Takes, restores and removes snapshots. A snapshot has its name only while it is complete."""

from __future__ import annotations

from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any, ContextManager, Iterator, Sequence

from ..._host import guard, stored
from ..._host.errors import BerthError, describe
from ..._host.files import make_directories, remove_directory, rename, write_atomically
from ..._host.paths import exists
from .. import record
from ..apply.copies.capture import Pause, capture
from ..apply.copies.freeze_budget import FreezeBudget
from ..apply.copies.workspace import NAME, Workspace
from ..apply.guest_network import fit_guest
from ..apply.runner import Handler, Handlers, Job
from ..errors import ContainerError
from ..hold import RESTORING, held
from ..model import SNAPSHOTS_DIRECTORY
from ..observe.containers import present_files
from ..storage import snapshots
from ..storage.copying import Copier
from ..storage.shifting import shift
from ..storage.snapshots import Snapshot, SnapshotManifest, read_snapshot, snapshot_path
from ..storage.times import spell_time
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

        @contextmanager
        def stopped() -> Iterator[None]:
            job.downtime.begin(step.resume, timeout)
            job.downtime.stop(timeout)
            yield

        if step.is_saved:
            job.downtime.begin(step.resume, timeout)
        else:
            self._save(step.old_state, job, stopped())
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
        actual, config, copier = step.actual, step.config, self._copier(job)
        location = actual.location
        workspace = Workspace(location.file(NAME))
        work, rootfs, mounts = workspace.path, step.data.rootfs.layer, step.data.in_snapshot
        others = {f"mounts/{number}": mount.storage for number, mount in enumerate(mounts)}
        disks = (f"{name}/{path}" for name, tree in {"rootfs": rootfs, **others}.items() for path in tree.below)
        with workspace.created(config, copier):
            method, _copy = capture(rootfs, workspace, copier, at_rest, others=others, budget=budget)
            files = present_files(config, location.directory)
            make_directories(f"{work}/files")
            copier.copy_files(files, location.directory, f"{work}/files")
            manifest = SnapshotManifest(
                created=spell_time(datetime.now(timezone.utc)),
                folder=location.directory,
                method=method,
                state=actual.lasting_state,
                automatic=step.automatic,
                files=files,
                mounts=tuple(mount.source for mount in mounts),
                targets=tuple(mount.target for mount in mounts),
                disks=tuple(disks),
                whole=step.whole,
            )
            texts = {
                "config": config.text,
                record.FILE: record.record_text(actual.record.restarted()),
                snapshots.MANIFEST: stored.dump(manifest, version=snapshots.FORMAT),
            }
            for name, text in texts.items():
                write_atomically(f"{work}/{name}", text, mode=0o600)
            copier.flush(work)
            make_directories(location.file(SNAPSHOTS_DIRECTORY), mode=0o711)
            rename(work, snapshot_path(location, step.name))
        return method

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
