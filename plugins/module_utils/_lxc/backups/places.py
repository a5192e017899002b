"""Checks the directories that a backup is written to."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Iterable, Sequence

from ..._host.errors import BerthError, option_name
from ..._host.mounts import mount_of, read_mounts
from ..._host.paths import real_path
from ..._host.places import locate
from ..errors import ContainerError
from ..location import Location
from ..observe.data import require_disk
from ..observe.host import Host
from ..observe.neighbours import neighbours
from ..storage.last_backup import read_last_backup
from ..storage.store import Store


def disk_witnesses(locations: Sequence[Location]) -> dict[str, Location]:
    """Each disk that a last backup saw, with one of its containers. A new container has no last backup of its own."""
    witnesses = {}
    for location in locations:
        with suppress(BerthError, OSError):  # that container's own backup reports it
            witnesses.update(dict.fromkeys(read_last_backup(location).disks, location))
    return witnesses


def check_places(store: Store, work_dir: str, location: Location, witnesses: dict[str, Location], host: Host) -> None:
    """Raises if the store or `work_dir` is on a disk that is not mounted, or if a container could read it."""
    for option, path in (("repository" if store.repository else "dest", store.directory), ("work_dir", work_dir)):
        if not path:
            continue
        require_disk(path, location, seen=read_last_backup(location).disks)
        for disk, witness in witnesses.items():
            require_disk(path, witness, seen=[disk])
        for user in neighbours(host).around(locate(path, read_mounts(os.getpid()))):
            if option != "work_dir" or user.place.path != user.location.directory:
                how = "is part of" if user.is_storage else "is mounted in"
                raise ContainerError(
                    f"{option_name(option)} is in {user.place.path}, which {how} the container {user.location.name}; "
                    "choose a directory that no container can reach"
                )


def disks_of(paths: Iterable[str]) -> set[str]:
    """The mount points that hold these paths."""
    table = read_mounts(os.getpid())
    return {disk.point for path in paths if path and (disk := mount_of(real_path(path), table))} - {"/"}
