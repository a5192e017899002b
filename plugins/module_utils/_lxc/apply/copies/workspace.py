"""The directory in which a copy is made. It is deleted again however the run ends."""

from __future__ import annotations

import os
from contextlib import contextmanager
from typing import Callable, Iterator, NamedTuple

from ...._formats.lxc_config import LxcConfig
from ...._host import guard
from ...._host.commands import output_of
from ...._host.errors import afterwards
from ...._host.guardian import on_death
from ...._host.mounts import read_mounts
from ...._host.paths import encode, exists
from ...._host.places import locate
from ...relocation import root_of
from ...storage.copying import Copier
from ...storage.kinds import KINDS
from ...storage.room import FREE_SOME_SPACE, Room

NAME = ".berth-work"
_STOP_SCRATCH_CONTAINERS = """\
for config in "$0"/berth-verify-*/config; do
  [ ! -e "$config" ] || lxc-stop --kill -P "$0" -n "$(basename "${config%/config}")" 2>/dev/null
done
true
"""
_DISCARD = "".join(kind.discard() for kind in KINDS) + 'exec rm -rf --one-file-system -- "$0"\n'


class Workspace(NamedTuple):
    path: str
    no_room_fix: str = FREE_SOME_SPACE
    reclaim: Callable[[str], bool] | None = None  # see `Room`

    @contextmanager
    def created(self, config: LxcConfig, copier: Copier) -> Iterator[None]:
        """An empty directory that only the container's root can enter. The caller holds the container's lock."""
        with self.discarded(copier):
            os.mkdir(encode(self.path), 0o700)
            os.chown(encode(self.path), root_of(config), -1)
            yield

    @contextmanager
    def discarded(self, copier: Copier) -> Iterator[None]:
        """Deletes the directory, with its volume or subvolume, before the block and after it."""
        self.discard(copier)
        script = copier.when_unlocked("sh", "-c", _STOP_SCRATCH_CONTAINERS + _DISCARD, self.path)
        with on_death(script), afterwards(lambda: self.discard(copier)):
            yield

    def discard(self, copier: Copier) -> None:
        if exists(self.path):
            output_of(["sh", "-c", _STOP_SCRATCH_CONTAINERS, self.path])
            guard.check(guard.Scope((locate(self.path, read_mounts(os.getpid())),)))
            output_of(self.discard_command, timeout=copier.timeout)

    @property
    def discard_command(self) -> list[str]:
        """For a guardian: deletes the directory, with its volume or subvolume."""
        return ["sh", "-c", _DISCARD, self.path]

    def room(self) -> Room:
        return Room.at(self.path, self.no_room_fix)._replace(reclaim=self.reclaim)

    def check_room(self, size: int) -> None:
        """Raises if a copy of this size would fill the file system, on which containers may be running."""
        self.room().check(size)
