"""Audits a container's backups, by the files that are really there."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import datetime
from os.path import dirname
from typing import Iterator, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import CommandTimeout
from ..._host.errors import BerthError, describe
from ..._host.findings import Finding
from ..location import Location
from ..record import Record
from ..repository import SCHEME, Repository, without_scheme
from ..storage.checks import evident_damage
from ..storage.copying import Copier, KilledError
from ..storage.last_backup import Check, LastBackup
from ..storage.newest import Backup
from ..storage.store import DirectoryStore, Store
from ..storage.stores import reader_of
from ..storage.times import in_future, parse_time
from .backups import observe_owner, own_backups

_READING_TIME = 60  # seconds, for all the backups of a host
_OPEN_THE_REPOSITORY = "fix that error, or give the audit the repository and key variables of the playbook backup"


class BackupAudit:
    """With a `max_age`, also reads the backups that have changed since they were verified, while the time lasts."""

    def __init__(self, now: datetime, max_age: float | None, repositories: Sequence[Repository] = ()) -> None:
        self._repositories = {each.place: each for each in repositories}
        self._now, self._max_age = now, max_age
        self._time_left: float = _READING_TIME

    def problems(self, location: Location, config: LxcConfig, record: Record, last: LastBackup) -> Iterator[Finding]:
        name, checks = location.name, last.checked
        if last.disabled:
            return
        if last.error:
            reason = f"the last backup failed: {last.error}"
            yield Finding("backup_failed", name, reason, "fix that error, and back up again")
        stores, unchecked = self._stores(last)
        paths = dict.fromkeys(path for path in (last.path, *checks) if dirname(path) in stores)
        damaged = {path: self._damage(stores[dirname(path)], path, checks.get(path)) for path in paths}
        for path in filter(damaged.get, paths):
            reason = f"the backup {path} is damaged: {damaged[path]}"
            fix = "run restic check --read-data" if path.startswith(SCHEME) else "check the disk, delete the file"
            yield Finding("backup_damaged", name, reason, f"{fix}, and back up again")
        if self._max_age is None:
            return
        owner, found = observe_owner(location, config, record, last), []
        for store in stores.values():
            found += own_backups(store, owner)[0]
        if last.path in paths and all(
            each.path != last.path for each in found
        ):  # it was restored from another's backup
            found += stores[dirname(last.path)].find(last.path)
        if obstacle := unchecked.get(dirname(last.path)):
            reason = f"the backups in {without_scheme(dirname(last.path))} cannot be checked: {obstacle}"
            yield Finding("backup_unchecked", name, reason, _OPEN_THE_REPOSITORY)
        good = [each for each in found if not damaged.get(each.path)]
        if reason := self._too_old(good, last, self._max_age, unchecked=bool(obstacle)):
            yield Finding("backup_too_old", name, reason, "run the playbook backup")

    def _stores(self, last: LastBackup) -> tuple[dict[str, Store], dict[str, str]]:
        """The stores that the container has used, by their places; and why each other repository cannot be listed."""
        stores: dict[str, Store] = {}
        unchecked = {}
        for place in dict.fromkeys(dirname(path) for path in (last.path, *last.checked) if path):
            if not place.startswith(SCHEME):
                stores[place] = DirectoryStore(place)
            elif self._max_age is not None:  # or else no server is asked
                try:
                    stores[place] = self._listed(place, last.key_file_of(place))
                except BerthError as error:
                    unchecked[place] = describe(error)
        return stores, unchecked

    def _listed(self, place: str, key_file: str) -> Store:
        if place not in self._repositories and not key_file:
            raise BerthError("the repository's key or credentials are not stored on the host")
        store = reader_of(self._repositories.get(place) or Repository(without_scheme(place), key_file))
        store.list()  # raises if the repository cannot be opened
        return store

    def _damage(self, store: Store, path: str, check: Check | None) -> str:
        stamp = store.stamp(path)
        damage = evident_damage(check, stamp) if check else ""
        if damage or stamp in ("", check and check.stamp) or self._max_age is None or self._time_left <= 0:
            return damage
        began = time.monotonic()
        with suppress(CommandTimeout, KilledError):  # the next backup reads it to its end
            damage = store.damage(path, Copier(self._time_left))
        self._time_left -= time.monotonic() - began
        return damage

    def _too_old(self, good: list[Backup], last: LastBackup, max_age: float, *, unchecked: bool) -> str:
        dates = [each.created for each in good if not in_future(each.created, self._now)]
        if unchecked:  # the host's own note is all there is to go by
            dates.append(parse_time(last.created))
        if dates:
            too_old = (self._now - max(dates)).total_seconds() > max_age
            return f"the last backup is from {max(dates):%Y-%m-%dT%H:%M:%SZ}" if too_old else ""
        if good:
            return f"{good[0].path} is dated in the future, and no backup has a date that can be trusted"
        if last.path:
            return f"{dirname(last.path)} has no good backup of the container any more"
        return "the container has never been backed up"
