"""Fills a new container from a backup, an archive, a snapshot or another container."""

from __future__ import annotations

import os
import stat
from typing import Sequence

from ...._host.files import list_directory, make_directories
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
from ...storage.room import Room
from ...storage.stores import store_of
from ...storage.views import TOP, pair
from ..copies.capture import Pause, capture
from ..copies.workspace import Workspace
from .staging import Stage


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


def fill(saved: Saved, target: Storage, stages: Sequence[Stage], location: Location, copier: Copier) -> None:
    """Fills empty storage, and from a tarball also the stages."""
    if saved.rootfs:
        _copy(storage_of_saved(saved), target, copier)
    else:
        _unpack(saved, target, stages, location, copier)


def fill_from_snapshot(saved: Saved, stages: Sequence[Stage], pause: Pause, copier: Copier) -> None:
    """A mount that the snapshot does not hold is copied from the original, which `pause` keeps from writing."""
    for stage in stages:
        refill = stage.refill
        if refill.number is not None:
            _copy(Directory(f"{saved.path}/mounts/{refill.number}"), Directory(stage.tree), copier)
        elif is_directory(refill.path):
            capture(_Files(refill.path, below=refill.below), Workspace(stage.path), copier, pause.at_rest(), others={})
        else:
            raise ContainerError(f"{refill.path} is not a directory; copy it to {refill.source} yourself")


class _Files(Directory):
    """A directory that is copied file by file, also if it is a subvolume."""

    def snapshot(self, workspace: str, copier: Copier) -> None:
        return None


def _copy(source: Storage, target: Storage, copier: Copier) -> None:
    with pair(source, target, copier) as (inside, files, copy):
        inside.copy(files, copy)


def _unpack(saved: Saved, target: Storage, stages: Sequence[Stage], location: Location, copier: Copier) -> None:
    # Two sources may need the same copy, which tar unpacks once.
    mounts = {f"mounts/{stage.refill.number}": Directory(stage.tree) for stage in reversed(stages)}
    _check_room(saved, target, stages, copier)
    with store_of(saved.path, saved.repository).open(saved.path, {"rootfs": target, **mounts}, copier) as inside:
        files = saved.files or list_directory(f"{inside.top}/files")  # an archive has no manifest to list them
        if any(name in ("config", "rootfs") or exists(location.file(name)) for name in files):
            raise ContainerError(f"{saved.path} would overwrite one of the container's own files")
        inside.copier.copy_files(files, f"{TOP}/files", location.directory)
        inside.copier.flush(f"{TOP}/rootfs")
    for stage in stages:
        if (first := mounts[f"mounts/{stage.refill.number}"]).path != stage.tree:
            _copy(first, Directory(stage.tree), copier)


def _check_room(saved: Saved, target: Storage, stages: Sequence[Stage], copier: Copier) -> None:
    """Raises before anything is unpacked if a disk of the host has too little room. A volume can harm no neighbour."""
    sizes = store_of(saved.path, saved.repository).sizes(saved.path, copier)
    trees = [(stage.tree, f"mounts/{stage.refill.number}") for stage in stages]
    trees += [(path, "rootfs") for path in target.uses if not path.startswith("/dev/")]
    by_disk: dict[int, tuple[str, int]] = {}
    for path, tree in trees:
        disk = os.stat(encode(path)).st_dev
        by_disk[disk] = path, by_disk.get(disk, ("", 0))[1] + sizes.get(tree, 0)
    for path, size in by_disk.values():
        Room.at(path).check(size)


def storage_of_saved(saved: Saved) -> Storage:
    storage = storage_of(saved.config.assign("lxc.rootfs.path", [saved.rootfs]))
    storage.below = saved.below
    return storage
