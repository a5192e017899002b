"""The update of one container, under its lock: the snapshot, the upgrade, the check, and the rollback."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timezone
from typing import Iterable, Iterator

from ..._host import progress
from ..._host.errors import BerthError, describe, error_context, option_name
from ..._host.files import remove
from ..apply.runner import Job
from ..errors import ContainerError
from ..model import RUNNING, Actual
from ..observe.containers import observe_one
from ..observe.data import mounted_data, with_running_mounts
from ..selection import Selected
from ..snapshots import plan as snapshot_plan
from ..snapshots.apply import SnapshotWork
from ..snapshots.run import restore_snapshot, take_and_prune
from ..storage.snapshots import read_snapshots, snapshot_names
from . import health, packages
from .journal import FILE, Journal, read_journal, write_journal
from .plan import is_in_rollback, obstacle, plan_attempt, surplus
from .request import Request


class Update:
    """Each public method is a step of the module, and sets the container's `status`."""

    def __init__(self, request: Request, entry: Selected, job: Job) -> None:
        self._request, self._entry, self._job, self._location = request, entry, job, entry.location
        self._snapshots = snapshot_plan.Request("", stop_timeout=request.stop_timeout, max_freeze=request.max_freeze)
        self._manager: packages.Manager | None = None
        job.handlers = SnapshotWork(self._snapshots).handlers

    def select(self) -> bool:
        """Changes nothing. A container that cannot be updated is skipped, or refused if it was asked for by name."""
        actual, journal = self._observe(), read_journal(self._location)
        reason = obstacle(actual, journal)
        if not (reason or self._request.has_tasks or is_in_rollback(actual, journal)):
            self._manager = packages.find_manager(self._location)
            if self._manager is None:
                reason = f"the container has none of {', '.join(packages.MANAGERS)}; set {option_name('tasks')}"
        if reason and self._entry.named:
            raise ContainerError(reason)
        if reason or actual.config is None:
            self._note(status="skipped", skipped_because=reason)
            self._entry.warnings += [reason] if journal else []
            return False
        data = with_running_mounts(mounted_data(self._location, actual.config, actual.record), actual)
        left_out = [mount.target for mount in data.not_in(data.in_snapshot) if mount.writable]
        self._note(status="due", resumed=journal is not None, mounts_not_in_snapshot=left_out)
        return True

    def upgrade(self) -> None:
        """The whole update, with the container's package manager."""
        if not self._prepare() or self._manager is None:
            return
        self._at("refresh the package lists")
        is_current = packages.is_current(self._manager, self._location, self._request.timeout)
        if is_current and read_journal(self._location) is None:
            self._note(status="current")
            return
        journal = self._begin_attempt()
        with self._on_trial(journal):
            self._at("upgrade the packages")
            self._note(packages=packages.upgrade(self._manager, self._location, self._request.timeout))
            self._verify(journal)
        self._commit(journal)

    def begin(self) -> None:
        """What comes before the user's tasks."""
        if self._prepare():
            self._begin_attempt()

    def finish(self, snapshot: str, failure: str = "") -> None:
        """What comes after the user's tasks, with their failure if they had one. `snapshot` is that of `begin`."""
        if self._job.host.predicting:
            if failure:
                raise ContainerError(failure)
            return
        journal = read_journal(self._location)
        if journal is None or journal.snapshot != snapshot:
            raise ContainerError("another run has taken over the container's update, so this run leaves it alone")
        with self._on_trial(journal):
            if failure:
                raise ContainerError(failure)
            self._verify(journal)
        self._commit(journal)

    def _prepare(self) -> bool:
        """Whether the update is to go on. Finishes a rollback that was killed, which then stops the run."""
        if not self.select():
            return False
        if self._job.host.predicting:
            self._entry.actions.append("updated")
            self._note(status="would_update")
            return False
        journal = read_journal(self._location)
        if journal and is_in_rollback(self._observe(), journal):
            with self._on_trial(journal):
                raise ContainerError("an earlier update failed, and its rollback was interrupted")
        if journal:
            self._at("wait for the upgrade of an earlier run")
            packages.wait_for_earlier_upgrade(self._location, self._request.timeout)
        return True

    def _begin_attempt(self) -> Journal:
        location, request = self._location, self._request
        earlier = read_journal(location)
        if earlier is None and not request.verify_command:
            with error_context("not updated, because the container fails its wait_for already"):
                health.wait_until_ready(location, request)
        failed = () if earlier else health.failed_units(location)
        journal = plan_attempt(earlier, failed, snapshot_names(location), _now(), request.max_rollback_age)
        take_and_prune(self._snapshots._replace(state="present", name=journal.snapshot), _now(), self._entry, self._job)
        write_journal(location, journal)
        self._note(status="interrupted")  # until a later step says more
        return journal

    def _verify(self, journal: Journal) -> None:
        self._at("check the container")
        health.verify(self._location, self._request, journal.failed_units)

    def _commit(self, journal: Journal) -> None:
        remove(self._location.file(FILE))
        self._entry.actions.append("updated")
        names = [snapshot.name for snapshot in read_snapshots(self._location)]
        self._remove_snapshots(surplus(names, journal, self._request.keep))
        self._note(status="updated", snapshot=journal.snapshot if self._request.keep else "")

    @contextmanager
    def _on_trial(self, journal: Journal) -> Iterator[None]:
        try:
            yield
        except (BerthError, OSError):
            try:
                self._entry.recovery = self._roll_back(journal)
            except (BerthError, OSError) as error:
                self._entry.recovery = f"The rollback to {journal.rollback_to} failed too: {describe(error)}"
            raise

    def _roll_back(self, journal: Journal) -> str:
        """Returns what to tell the user."""
        location, downtime = self._location, self._job.downtime
        write_journal(location, replace(journal, rolling_back=True))
        restore = self._snapshots._replace(state="restored", name=journal.rollback_to)
        restore_snapshot(restore, _now(), self._entry, self._job)
        if not self._observe().up:  # the update has ended the container's init
            downtime.begin(RUNNING, self._request.stop_timeout)
            downtime.resume()

        if journal.rollback_to == journal.first_snapshot:
            remove(location.file(FILE))
            told = "The container was rolled back to just before the update"
        else:  # the next run must still know which units worked before
            write_journal(location, replace(journal, rolling_back=False))
            told = (
                f"The container was rolled back only to the start of this run. An update was interrupted at "
                f"{journal.started}, and restoring its snapshot {journal.first_snapshot} would lose all data since "
                "then; repair the container or restore that snapshot yourself, and run the update again"
            )
        self._remove_snapshots({journal.snapshot, journal.rollback_to})
        self._note(status="rolled_back", snapshot="")
        try:
            health.wait_until_ready(location, self._request)
        except ContainerError as error:
            return f"{told}. The container fails its wait_for all the same: {describe(error)}"
        return told

    def _remove_snapshots(self, names: Iterable[str]) -> None:
        """The container is as it should be, so a failure here is only a warning."""
        for name in names:
            try:
                take_and_prune(self._snapshots._replace(state="absent", name=name), _now(), self._entry, self._job)
            except (BerthError, OSError) as error:
                self._entry.warnings.append(describe(error))

    def _observe(self) -> Actual:
        return observe_one(self._location, self._job.host)

    def _note(self, **details: object) -> None:
        self._entry.details.update(details)

    def _at(self, step: str) -> None:
        progress.at(self._location.name, step)


def _now() -> datetime:
    return datetime.now(timezone.utc)
