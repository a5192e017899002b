"""The steps of a move on the host that the container leaves."""

from __future__ import annotations

import base64
import os
from dataclasses import replace
from typing import Any

from ..._formats.lxc_config import LxcConfig
from ..._host import stored
from ..._host.commands import run
from ..._host.paths import decode, encode
from .. import record
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.ephemeral import is_ephemeral
from ..features.startup import STARTUP
from ..hold import MOVED, MOVING, held, hold_of, released
from ..model import ABSENT, Actual, Copying, How
from ..observe.containers import present_files
from ..selection import copyable_config, data_mounts
from ..storage.copying import TAR_CREATE, Copier
from ..storage.kinds import storage_of
from ..storage.snapshots import snapshot_names
from ..storage.tarballs import origin_of
from ..storage.views import TOP, view
from .model import Journal, Parcel, read_journal
from .side import TASK_STATES, Side
from .steps import RemoveJournal, WriteJournal, WriteSettings
from .transfer import senders

_COPIER = Copier(timeout=3600)
_MOST_OWN_FILES = 8 * 1024 * 1024


class Source(Side):
    def offer(self) -> dict[str, Any]:
        """Checks that the container can leave, and describes it. Changes nothing."""
        actual = self.observe()
        if actual.state == ABSENT:
            return {"parcel": Parcel(Journal("", origin_of(self.location), self.request.to, finished=True)).packed()}
        journal, config = self._journal(actual) or self._new_journal(actual), _config(actual)
        if is_ephemeral(config):
            raise ContainerError("the container is ephemeral, so the stop would delete it")
        if self.request.remove_source:
            self.converge(state="absent", dry_run=True)
        with view({"rootfs": storage_of(config)}, _COPIER) as inside:
            size = inside.copier.size_of(f"{TOP}/rootfs")
        left = [f"the files of the mount {path}" for path in data_mounts(config)]
        left += [f"the snapshot {name}" for name in snapshot_names(self.location)]
        return {"parcel": replace(_parcel(actual, journal), size=size).packed(), "left_behind": left}

    def send(self, since: float | None) -> dict[str, Any]:
        """A pass while the container runs."""
        storage = storage_of(_config(self.observe()))
        with view({"rootfs": storage.layer}, _COPIER) as inside:
            mark = inside.copier.mark(f"{TOP}/rootfs")
        return {"changed": True, "mark": mark, "senders": senders(storage, since, live=True)}

    def stop(self, since: float | None, token: str) -> dict[str, Any]:
        """Holds the container first, so that nothing starts it again, and stops it for the last pass."""
        with self.locked() as job:
            actual = self.observe()
            journal = replace(self._journal(actual) or self._new_journal(actual), token=token)
            job.run([WriteJournal(journal), WriteSettings(held(_config(actual), MOVING, journal.to), actual.record)])
        self.converge(state="stopped", autostart=False, stop_timeout=self.request.stop_timeout)
        actual = self.observe()
        scripts = senders(storage_of(_config(actual)), since, live=False)
        return {"parcel": _parcel(actual, journal).packed(), "senders": scripts}

    def resume(self) -> dict[str, Any]:
        """Takes the move back. The caller knows that the target does not run the container."""
        with self.locked() as job:
            actual = self.observe()
            journal = self._journal(actual)
            if journal is None or journal.finished:
                return {}
            job.run([WriteSettings(released(_config(actual)), actual.record), RemoveJournal()])
        self.converge(state=TASK_STATES[journal.state], autostart=journal.autostart)
        return {}

    def finish(self) -> dict[str, Any]:
        """The target has the container, so the source's copy stays held for good, or is removed."""
        with self.locked() as job:
            actual = self.observe()
            journal = self._journal(actual)
            if journal is None:
                return {}
            if not journal.finished:
                config = held(_config(actual), MOVED, journal.to)
                # The record loses what the target has taken over as options, which other containers here may now have.
                left = carry(Copying(How.MOVE, self.location.directory, config, actual.record, actual))
                job.run([WriteSettings(config, left.record), WriteJournal(replace(journal, finished=True))])
        if self.request.remove_source:
            self.converge(state="absent")
        return {"removed": self.request.remove_source}

    def _journal(self, actual: Actual) -> Journal | None:
        """The journal of a move from here. A journal without a hold is of an arrival, or of a move that was undone."""
        hold = hold_of(actual.config, MOVING, MOVED)
        if hold and hold.subject != self.request.to:
            raise ContainerError(f"the container may run on {hold.subject}, as it is held: {hold}")
        return read_journal(actual.location) if hold else None

    def _new_journal(self, actual: Actual) -> Journal:
        copyable_config(actual)
        autostart = STARTUP.describe(actual, self.host.facts)["autostart"]
        return Journal(os.urandom(16).hex(), origin_of(self.location), self.request.to, actual.lasting_state, autostart)


def _config(actual: Actual) -> LxcConfig:
    return copyable_config(actual, MOVING, MOVED)


def _parcel(actual: Actual, journal: Journal) -> Parcel:
    location, config = actual.location, released(_config(actual))
    names = present_files(config, location.directory)
    packed = run([*TAR_CREATE, "--file=-", "-C", location.directory, "--", *names]) if names else None
    if packed and (packed.rc or len(packed.stdout) > _MOST_OWN_FILES):
        raise ContainerError(
            f"the container's files {', '.join(names)} cannot be read, or are over 8 MB: {packed.stderr}"
        )
    return Parcel(
        journal=journal,
        folder=location.directory,
        config=config.text,
        record=stored.dump(actual.record.restarted(), version=record.FORMAT),
        files=decode(base64.b64encode(encode(packed.stdout))) if packed else "",
        machine=os.uname().machine,
    )
