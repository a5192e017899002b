"""Knows which backups are whole, and reads a backup again only if it has changed or was last read long ago."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Mapping

from .copying import Copier
from .last_backup import Check
from .store import Store
from .times import parse_time, spell_time

GOOD_FOR = timedelta(days=30)  # a disk that decays changes no stamp


def still_whole(check: Check | None, stamp: str, now: datetime) -> bool:
    """Whether an earlier reading answers for the backup that now has this stamp."""
    if check is None or check.damage or check.stamp != stamp:
        return False
    return abs(now - parse_time(check.time)) < GOOD_FOR


def evident_damage(check: Check, stamp: str) -> str:
    """What is known to be wrong with a backup without reading it."""
    then, size = check.stamp.partition(" ")[0], stamp.partition(" ")[0]
    if check.damage:
        return check.damage if stamp == check.stamp else ""
    return f"it had {then} bytes, and now has {size}" if stamp and size != then else ""


class Checker:
    """The checks of one container's backups during one run."""

    def __init__(self, store: Store, earlier: Mapping[str, Check], copier: Copier, now: datetime) -> None:
        self.checks = dict(earlier)
        self.damaged: dict[str, str] = {}  # by path: what this run has found
        self._store, self._copier, self._now = store, copier, now

    def is_whole(self, path: str) -> bool:
        stamp = self._store.stamp(path)
        if path not in self.damaged and not still_whole(self.checks.get(path), stamp, self._now):
            damage = self._store.damage(path, self._copier)
            self.checks[path] = Check(path, stamp, spell_time(self._now), damage)
            if damage:
                self.damaged[path] = damage
        return path not in self.damaged

    def is_suspect(self, path: str) -> bool:
        """Whether the backup was damaged at its last reading, or has changed since."""
        check = self.checks.get(path)
        return check is not None and (bool(check.damage) or check.stamp != self._store.stamp(path))
