"""Decides whether a container can be deleted without taking anything else along."""

from __future__ import annotations

import fcntl
import os
import struct
from typing import Collection

from .._cgroups.hierarchies import is_within
from .._formats.lxc_config import LxcConfig
from .._host.files import list_directory
from .._host.processes import read_proc
from .mounts import bound_sources, unescape
from .observe import Actual, dependents_of
from .record import ContainerError
from .settings import is_ephemeral

_F_OFD_GETLK = 36
_FLOCK = "hhqqi"


def check_removable(actual: Actual, config: LxcConfig, pending: Collection[str]) -> list[str]:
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
        raise ContainerError(
            f"it is ephemeral, so LXC would delete {spared} when it stops; stop it by hand if you mean it"
        )
    doomed = [
        os.path.realpath(path) for path in (location.directory, rootfs_directory(config)) if path and path != spared
    ]
    for source in filter(os.path.isabs, bound_sources(config)):
        if any(is_within(os.path.realpath(source), path) for path in doomed) and os.path.exists(source):
            raise ContainerError(f"the mount source {source} lies inside it and would be deleted; move that away first")
    # LXC's removal stops at another file system, but not at a bind mount of the same one.
    for point in mount_points(os.getpid()):
        if any(is_within(point, path) for path in doomed) and point != os.path.realpath(
            rootfs_directory(config) or "/"
        ):
            raise ContainerError(f"something is mounted on {point}, inside it; unmount that first")
    return [f"its rootfs {spared} is kept, as this module did not make it"] if spared else []


def rootfs_directory(config: LxcConfig) -> str:
    """The rootfs if it is a directory of the host, and not a volume, an image file or an overlay."""
    store, _colon, rest = config.get("lxc.rootfs.path").partition(":")
    path = rest if store in ("dir", "btrfs") else store if store.startswith("/") and not rest else ""
    return path if path and not path.startswith("/dev/") else ""


def spared_storage(actual: Actual, config: LxcConfig) -> str:
    """A rootfs outside the container's folder that may have been there before the container."""
    path = rootfs_directory(config)
    return path if path and not actual.location.contains(path) and path != actual.record.storage else ""


def mount_points(pid: int) -> list[str]:
    return [unescape(line.split(" ")[4]) for line in read_proc(pid, "mountinfo").split("\n") if line]


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            answer = fcntl.fcntl(file, _F_OFD_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, 0, 0, 0, 0))
    except OSError:
        return True
    return bool(struct.unpack(_FLOCK, answer)[0] != fcntl.F_UNLCK)
