"""Reads what a container's data consists of, and whether the disks that hold the data are mounted."""

from __future__ import annotations

import os
from typing import Collection

from ..._formats.lxc_config import LxcConfig
from ..._host.disks import unmounted_disk
from ..._host.mounts import read_mounts
from ..._host.paths import real_path, status
from ..data import Data, PathFacts, find_data, named_paths
from ..errors import ContainerError
from ..location import Location
from ..model import Actual
from ..record import Record
from ..storage.base import Storage
from ..storage.last_backup import FILE, read_last_backup


def observe_data(location: Location, config: LxcConfig, record: Record) -> Data:
    """The data as the host shows it now. A disk that is not mounted looks empty; `mounted_data` rules that out."""
    paths = {}
    for path in named_paths(config, location):
        found = status(f"{path}/.") or status(path)  # the first has an automounter mount it
        paths[path] = PathFacts(real_path(path), found.st_mode if found else 0)
    return find_data(location, config, record, paths, read_mounts(os.getpid()))


def mounted_rootfs(location: Location, config: LxcConfig, record: Record) -> Storage:
    """For a copy without the mounts. Raises if the rootfs lies on a disk that is not mounted."""
    rootfs = observe_data(location, config, record).rootfs
    _require_rootfs(rootfs, location, read_last_backup(location).disks)
    return rootfs


def mounted_data(location: Location, config: LxcConfig, record: Record) -> Data:
    """Raises if the rootfs, or a mount that backups or snapshots hold, lies on a disk that is not mounted."""
    data, seen = observe_data(location, config, record), read_last_backup(location).disks
    _require_rootfs(data.rootfs, location, seen)
    for mount in data.mounts:
        if mount.snapshot or mount.backup or (mount.is_missing and mount.target not in record.mounts_not_in_backup):
            require_disk(mount.source, location, seen=seen, below=mount.recursive)
    return data


def with_running_mounts(data: Data, actual: Actual) -> Data:
    """While a change waits for a restart, the container still writes to the mounts that it was started with."""
    if actual.started_with is None:
        return data
    return data.with_running(observe_data(actual.location, actual.started_with, actual.record))


def _require_rootfs(rootfs: Storage, location: Location, seen: Collection[str]) -> None:
    for path in rootfs.uses:
        require_disk(path, location, seen=seen, below=bool(rootfs.directory))


def require_disk(path: str, location: Location, *, seen: Collection[str] = (), below: bool = False) -> None:
    """Raises if the path needs a disk that is not mounted: a declared disk, or a disk `seen` by the last backup."""
    if point := unmounted_disk(path, below=below):
        raise ContainerError(
            f"nothing is mounted on {point}, which {path} needs; mount the disk, or remove it from /etc/fstab or "
            "from systemd's mount units"
        )
    if seen and (point := unmounted_disk(path, seen=seen, below=below)):
        raise ContainerError(
            f"nothing is mounted on {point}, which {path} needs, but a disk was mounted there at the last backup; "
            f"mount the disk, or delete {location.file(FILE)} if the disk is gone for good"
        )
