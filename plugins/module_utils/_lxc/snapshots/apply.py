"""Takes, restores and removes snapshots. A snapshot gets its name only when it is whole, and loses it first."""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from typing import Any, ContextManager, Iterator

from ..._formats.lxc_config import LxcConfig
from ..._host import guard, stored
from ..._host.errors import BerthError, describe, on_error
from ..._host.files import make_directories, remove_directory, rename, write_atomically
from ..apply.copies.capture import capture
from ..apply.copies.downtime import Downtime
from ..apply.copies.workspace import NAME, discarded, workspace
from ..errors import ContainerError
from ..hold import held
from ..model import FOLDER_OF_SNAPSHOTS, Actual
from ..observe.containers import observe_one, present_files
from ..observe.host import Host
from ..record import FILE, write_record
from ..record import FORMAT as RECORD_FORMAT
from ..storage import snapshots
from ..storage.copying import Copier
from ..storage.kinds import storage_of
from ..storage.snapshots import Snapshot, SnapshotManifest
from ..storage.times import spell_time
from ..storage.views import pair
from .plan import RESTORING, Request, old_state, restored, timed_name


def take(
    actual: Actual, config: LxcConfig, name: str, copier: Copier, at_rest: ContextManager[Any], *, automatic: bool
) -> Snapshot:
    location = actual.location
    with workspace(location.file(NAME), config, copier) as work:
        method, _copy = capture(storage_of(config).layer, work, copier, at_rest, others={})
        files = present_files(config, location.directory)
        make_directories(f"{work}/files")
        copier.copy_files(files, location.directory, f"{work}/files")
        created = spell_time(datetime.now(timezone.utc))
        manifest = SnapshotManifest(created, location.directory, method, actual.state, automatic, files)
        write_atomically(f"{work}/config", config.text, mode=0o600)
        write_atomically(f"{work}/{FILE}", stored.dump(actual.record.restarted(), version=RECORD_FORMAT), mode=0o600)
        write_atomically(f"{work}/{snapshots.MANIFEST}", stored.dump(manifest, version=snapshots.FORMAT), mode=0o600)
        copier.flush(work)
        make_directories(location.file(FOLDER_OF_SNAPSHOTS), mode=0o711)
        path = location.file(f"{FOLDER_OF_SNAPSHOTS}/{name}")
        rename(work, path)
    return snapshots.snapshot_at(path, manifest)


def remove(actual: Actual, snapshot: Snapshot, scope: guard.Scope, copier: Copier) -> None:
    guard.check(scope)
    with discarded(actual.location.file(NAME), copier):
        rename(snapshot.path, actual.location.file(NAME))
    with suppress(OSError):  # others are left
        remove_directory(os.path.dirname(snapshot.path))


class Restore:
    """Overwrites a container with a snapshot. Its old state is a snapshot too, until the new one has started."""

    def __init__(self, actual: Actual, config: LxcConfig, request: Request, host: Host, copier: Copier) -> None:
        self._actual = actual
        self._config = config
        self._host = host
        self._copier = copier
        self._down = Downtime(actual, host, copier.keep_open, stop_timeout=request.stop_timeout)

    def run(self, snapshot: Snapshot, scope: guard.Scope) -> Snapshot:
        """Returns the snapshot of the old state, which is no longer needed."""
        with self._down:
            old = self._keep_old_state()
            with on_error(lambda: self._drop_unless_earlier(old)):
                guard.check(scope)
            try:
                self._put(snapshot, old)
            except (BerthError, OSError) as error:
                raise ContainerError(f"{describe(error)}. {self._go_back(old)}") from None
        return old

    def _keep_old_state(self) -> Snapshot:
        location = self._actual.location
        earlier = old_state(self._config) and snapshots.read_snapshot(location, old_state(self._config))
        if earlier:
            self._down.state = earlier.manifest.state
            return earlier
        name = timed_name("before-restore", datetime.now(timezone.utc), snapshots.snapshot_names(location))
        return take(self._actual, self._config, name, self._copier, self._stopped(), automatic=False)

    def _drop_unless_earlier(self, old: Snapshot) -> None:
        if not old_state(self._config):
            remove(self._actual, old, guard.Scope(()), self._copier)

    @contextmanager
    def _stopped(self) -> Iterator[None]:
        self._down.stop()
        yield

    def _put(self, snapshot: Snapshot, old: Snapshot) -> None:
        location, copier = self._actual.location, self._copier
        config, record, _options, _warnings = restored(snapshot, *snapshot.settings(), self._actual)
        write_atomically(location.file("config"), held(self._config, RESTORING + old.name).text)
        if observe_one(location, self._host).up:  # a failed start may have left it so
            self._down.stop()
        with pair(snapshot.layer, storage_of(config).layer, copier) as (inside, source, target):
            inside.overwrite(source, target)
            inside.flush(target)
        copier.copy_files(snapshot.manifest.files, f"{snapshot.path}/files", location.directory)
        write_record(location, record)
        write_atomically(location.file("config"), config.text)
        self._down.resume()

    def _go_back(self, old: Snapshot) -> str:
        try:
            self._down.stop()
            self._put(old, old)
            remove(self._actual, old, guard.Scope(()), self._copier)
        except (BerthError, OSError) as error:
            return f"Its old state is the snapshot {old.name}, and going back to that failed too: {describe(error)}"
        return "It is as it was before"
