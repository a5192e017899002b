"""Keeps a copy from filling a disk, on which other containers may be running."""

from __future__ import annotations

import os
from typing import Callable, NamedTuple

from ..._host.mounts import mount_of, read_mounts
from ..._host.paths import encode, exists, real_path
from ..errors import ContainerError

MEGABYTE = 1024 * 1024
FREE_SOME_SPACE = "free some space"
_FASTEST_WRITER = 4096 * MEGABYTE  # a second
_SPARE_INODES = 1000
# On these a copy may take far less room than its files, as they share or compress blocks.
_THRIFTY = ("btrfs", "xfs", "zfs", "bcachefs")


def reserve(total: int, free: int) -> int:
    """The bytes that a copy leaves free. A disk that is nearly full already still takes a small copy."""
    return min(max(total // 10, 16 * MEGABYTE), 256 * MEGABYTE, free // 2)


class Room(NamedTuple):
    """The free space of one file system."""

    path: str
    disk: str  # its mount point
    is_thrifty: bool
    spare_bytes: int
    spare_inodes: int
    fix: str
    reclaim: Callable[[str], bool] | None = None  # frees some room on the disk, and says whether it could

    @classmethod
    def at(cls, path: str, fix: str = FREE_SOME_SPACE) -> Room:
        """For a copy to this path, which need not exist yet."""
        while not exists(path):
            path = os.path.dirname(path)
        mount, found = mount_of(real_path(path), read_mounts(os.getpid())), os.statvfs(encode(path))
        return cls(
            path=path,
            disk=mount.point if mount else "/",
            is_thrifty=mount is not None and mount.file_system in _THRIFTY,
            spare_bytes=reserve(found.f_blocks * found.f_frsize, found.f_bavail * found.f_frsize),
            spare_inodes=min(_SPARE_INODES, found.f_favail // 2),
            fix=fix,
        )

    def check(self, size: int) -> None:
        """Raises, before a copy, if files of this size do not fit."""
        needed = size + size // 20 + self.spare_bytes
        while (found := os.statvfs(encode(self.path))).f_blocks and (free := found.f_bavail * found.f_frsize) < needed:
            if not (self.reclaim and self.reclaim(self.disk)):
                raise ContainerError(
                    f"the copy needs {-(-needed // MEGABYTE)} MB in {self.path}, on the disk {self.disk}, where "
                    f"{free // MEGABYTE} MB are free; {self.fix}"
                )

    def watch(self, about_to_write: int = 0) -> float:
        """Raises, during a copy, if only the reserve is left. Returns the seconds for which the rest lasts at least."""
        found = os.statvfs(encode(self.path))
        left = found.f_bavail * found.f_frsize - about_to_write - self.spare_bytes
        if not found.f_blocks:  # the file system does not report its size
            return float("inf")
        if left < 0 or found.f_favail < self.spare_inodes:
            what = "space" if left < 0 else "inodes"
            raise ContainerError(f"the copy was stopped before the disk {self.disk} ran out of {what}; {self.fix}")
        return left / _FASTEST_WRITER
