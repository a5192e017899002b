"""Decides which backups belong to a container. A name does not say: containers are renamed, and created again."""

from __future__ import annotations

from dataclasses import replace
from os.path import basename
from typing import Callable, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..record import Record
from .newest import Backup


class Owner(NamedTuple):
    """A container, as its backups know it."""

    origin: str  # HOST:DIRECTORY
    record: Record
    config: LxcConfig
    has_twin_in: Callable[[str], bool]  # whether another container with its id is in a directory of this host

    @property
    def names(self) -> list[str]:
        """The names that its backups may have."""
        origins = (self.origin, *self.record.origins, self.record.origin_without_id)
        return list(dict.fromkeys(basename(origin) for origin in origins if origin))

    def identified(self, last_backup: str, new_id: str) -> Owner:
        """The container with the record that its next backup is made with. `last_backup` is a path, or empty."""
        record = self.record
        if not record.id:
            # A container that was created again under the name has no last backup.
            backed_up_here = basename(last_backup).rpartition("-")[0] == basename(self.origin)
            record = replace(record, id=new_id, origin_without_id=self.origin if backed_up_here else "")
        elif self.origin not in record.origins and any(map(self._has_twin_at, record.origins)):  # as after cp -a
            record = replace(record, id=new_id, origins=(), origin_without_id="")
        former = (origin for origin in record.origins if origin != self.origin)
        return self._replace(record=replace(record, origins=(*former, self.origin)))

    def own(self, backups: Sequence[Backup]) -> list[Backup]:
        related = [each for each in backups if self._is_related(each)]
        here = [each.manifest.order for each in related if each.manifest.origin == self.origin]
        # Where backups have been made since the last backup here, a twin lives on.
        busy = {each.manifest.origin for each in related if here and each.manifest.order > max(here)}
        origins = {each.manifest.origin for each in related}
        own = {self.origin, *(origin for origin in origins if self._has_left(origin, busy=origin in busy))}
        return [each for each in related if each.manifest.origin in own]

    def _is_related(self, backup: Backup) -> bool:
        if backup.manifest.id:
            return backup.manifest.id == self.record.id
        same_macs = _macs(LxcConfig.parse(backup.tarball.config)) == _macs(self.config)
        return backup.manifest.origin == self.record.origin_without_id and same_macs

    def _has_left(self, origin: str, *, busy: bool) -> bool:
        if self._is_on_this_host(origin):
            return not self._has_twin_at(origin)
        return origin in self.record.origins and not busy

    def _has_twin_at(self, origin: str) -> bool:
        return self._is_on_this_host(origin) and self.has_twin_in(origin.partition(":")[2])

    def _is_on_this_host(self, origin: str) -> bool:
        return origin.partition(":")[0] == self.origin.partition(":")[0]


def _macs(config: LxcConfig) -> set[str]:
    return {line.value.lower() for line in config.lines if line.key.endswith(".hwaddr")}
