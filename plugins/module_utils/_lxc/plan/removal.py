"""Decides whether a container can be deleted without taking anything else along."""

from __future__ import annotations

import fcntl
import os
import struct
from typing import Collection

from ..._formats.lxc_config import LxcConfig
from ..._host.files import list_directory
from ..._host.mounts import mount_points
from ..._host.paths import is_within
from ..features.mounts import bound_sources
from ..observe.containers import Actual, dependents_of
from ..observe.host import Host
from ..observe.neighbours import users_of
from ..record import ContainerError
from .settings import is_ephemeral

_F_OFD_GETLK = 36
_FLOCK = "hhqqi"


def check_removable(actual: Actual, config: LxcConfig, host: Host, pending: Collection[str]) -> list[str]:
    """Raises if it cannot; else returns the warnings."""
    location = actual.location
    if "partial" in actual.files and _is_locked(location.file("partial")):
        raise ContainerError("an lxc-create of it is still running; wait for that to end")
    clones = [clone.name for clone in dependents_of(location) if clone.key not in pending]
    if clones:
        raise ContainerError(f"the snapshot clones {', '.join(clones)} depend on it; remove them first")
    if list_directory(location.file("snaps")):
        raise ContainerError("it has snapshots; remove them first with lxc-snapshot -d")

    spared = spared_storage(actual, config)
    if spared and actual.up and is_ephemeral(config):
        raise ContainerError(f"it is ephemeral, so LXC would delete {spared} when it stops; stop it by hand")
    doomed = doomed_paths(actual, config)
    for source in filter(os.path.isabs, bound_sources(config)):
        if any(is_within(os.path.realpath(source), path) for path in doomed) and os.path.exists(source):
            raise ContainerError(f"the mount source {source} lies inside it and would be deleted; move that away first")
    for user, path in users_of(doomed, location, host):
        if user.key not in pending:
            raise ContainerError(f"the container {user.name} uses {path}, which would be deleted with it")
    # LXC's removal stops at another file system, but not at a bind mount of the same one.
    own_mounts = {os.path.realpath(path) for path in (rootfs_directory(config), location.file("rootfs")) if path}
    for point in set(mount_points(os.getpid())) - own_mounts:
        if any(is_within(point, path) for path in doomed):
            raise ContainerError(f"something is mounted on {point}, inside it; unmount that first")
    return [f"its rootfs {spared} is kept, as it may have been there before the container"] if spared else []


def doomed_paths(actual: Actual, config: LxcConfig) -> list[str]:
    paths = (actual.location.directory, "" if spared_storage(actual, config) else rootfs_directory(config))
    return [os.path.realpath(path) for path in paths if path]


def rootfs_directory(config: LxcConfig) -> str:
    """The rootfs if it is a directory of the host, and not a volume, an image file or an overlay."""
    store, _colon, rest = config.get("lxc.rootfs.path").partition(":")
    path = rest if store in ("dir", "btrfs") else store if store.startswith("/") and not rest else ""
    return path if path and not path.startswith("/dev/") else ""


def spared_storage(actual: Actual, config: LxcConfig) -> str:
    """Storage outside the container's folder that may have been there before the container."""
    rootfs = config.get("lxc.rootfs.path")
    path = rootfs.rpartition(":")[2]  # of an overlay, LXC deletes only the upper layer
    if not path or path == actual.record.storage or actual.location.contains(path):
        return ""
    # lxc-create and lxc-copy name the volumes that they make after the container.
    volume = rootfs.startswith(("lvm:", "zfs:", "rbd:", "/dev/"))
    return "" if volume and os.path.basename(path) == actual.location.name else path


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            answer = fcntl.fcntl(file, _F_OFD_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, 0, 0, 0, 0))
    except OSError:
        return True
    return bool(struct.unpack(_FLOCK, answer)[0] != fcntl.F_UNLCK)
