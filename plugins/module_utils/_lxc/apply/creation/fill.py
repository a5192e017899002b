"""Fills a new container from a backup, an archive, a snapshot or another container."""

from __future__ import annotations

import os
import stat
from typing import Iterator

from ...._host.files import list_directory, make_directories, remove, write_atomically
from ...._host.paths import encode, exists, is_directory
from ...errors import ContainerError
from ...location import Location
from ...model import Saved
from ...relocation import root_of
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.kinds import storage_of
from ...storage.overlay import Overlay
from ...storage.tarballs import unpacked
from ...storage.views import TOP, pair

# In the source of a mount until it is whole, so that the next run does not take half of it for the user's data.
_UNFINISHED = ".berth-restoring"


def lay_overlay(saved: Saved, location: Location) -> Storage:
    """Creates an empty upper layer over a snapshot, and returns the rootfs."""
    lower, upper = storage_of_saved(saved).uses, location.file("overlay/delta")
    layers = [lower[-1], *lower[:-1]]
    make_directories(upper)
    for path in (location.directory, os.path.dirname(upper)):
        os.chown(encode(path), root_of(saved.config), -1)
    top = os.stat(encode(layers[0]))
    os.chown(encode(upper), top.st_uid, top.st_gid)
    os.chmod(encode(upper), stat.S_IMODE(top.st_mode))
    return Overlay(":".join((*layers, upper)))


def complete_snapshot(saved: Saved, clone: Storage, copier: Copier) -> None:
    """LXC copies the upper layer of an overlay file by file, and loses ACLs and the fractions of a second in times."""
    original = storage_of_saved(saved)
    if isinstance(original, Overlay) and isinstance(clone, Overlay):
        copier.sync(original.owns, clone.owns)


def fill(saved: Saved, target: Storage, location: Location, copier: Copier) -> list[str]:
    """Fills empty storage. Returns warnings."""
    if not saved.rootfs:
        return list(_unpack(saved, target, location, copier))
    with pair(storage_of_saved(saved), target, copier) as (inside, files, copy):
        inside.copy(files, copy)
    return []


def _unpack(saved: Saved, target: Storage, location: Location, copier: Copier) -> Iterator[str]:
    """Unpacks the rootfs, and those sources of mounts that are missing or empty. Yields warnings."""
    mounts = {}
    for number, source in enumerate(saved.mounts):
        if not source:
            continue
        names = set(list_directory(source)) - {"lost+found"}
        if _UNFINISHED in names or not (names or (exists(source) and not is_directory(source))):
            make_directories(source)
            write_atomically(f"{source}/{_UNFINISHED}", "")
            mounts[f"mounts/{number}"] = Directory(source)
        else:
            yield f"the mount source {source} holds files already, so the backup's copy of it was not restored"
    with unpacked(saved.path, {"rootfs": target, **mounts}, copier) as inside:
        files = saved.files or list_directory(f"{inside.top}/files")  # an archive has no manifest to list them
        if any(name in ("config", "rootfs") or exists(location.file(name)) for name in files):
            raise ContainerError(f"{saved.path} would overwrite one of the container's own files")
        inside.copier.copy_files(files, f"{TOP}/files", location.directory)
        for name in ("rootfs", *mounts):
            inside.copier.flush(f"{TOP}/{name}")
    for storage in mounts.values():
        remove(f"{storage.path}/{_UNFINISHED}")


def storage_of_saved(saved: Saved) -> Storage:
    return storage_of(saved.config.assign("lxc.rootfs.path", [saved.rootfs]))
