"""A rootfs that is a directory of the host: a plain one, or a btrfs subvolume."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..._host.commands import which
from ..._host.mounts import mount_points, read_mounts
from ..._host.paths import file_id, real_path
from ..._host.places import locate
from ..model import StorageRequest
from .base import NativeSnapshot, Storage

if TYPE_CHECKING:
    from .copying import Copier

SUBVOLUME_INODE = 256


class _OnTheHost(Storage):
    @property
    def directory(self) -> str:
        return "" if self.path.startswith("/dev/") else self.path

    @property
    def mount_options(self) -> list[str]:
        return ["--bind", self.directory] if self.directory else []

    @property
    def uses(self) -> list[str]:
        return [self.path] if self.path.startswith("/") else []

    @property
    def owns(self) -> str:
        return self.path

    def snapshot(self, workspace: str, copier: Copier) -> NativeSnapshot | None:
        """Of a subvolume, whichever kind the config calls it."""
        own, mounts = file_id(self.directory), read_mounts(os.getpid())
        if not (own and own.inode == SUBVOLUME_INODE and which("btrfs")):
            return None
        device = locate(self.directory, mounts).device
        on_btrfs = any(mount.device == device and mount.file_system == "btrfs" for mount in mounts)
        if not on_btrfs or locate(workspace, mounts).device != device:
            return None
        # A snapshot leaves out the subvolumes within it.
        nested = ("-mindepth", "1", "-inum", str(SUBVOLUME_INODE), "-print", "-quit")
        if copier.run("find", f"{self.directory}/", *nested).stdout:
            return None
        target = f"{workspace}/rootfs"
        return NativeSnapshot(
            "btrfs", ("btrfs", "subvolume", "snapshot", "-r", self.directory, target), Directory(target)
        )


class Directory(_OnTheHost):
    names = ("dir",)

    @classmethod
    def snapshot_options(cls, request: StorageRequest) -> list[str]:
        return []  # a snapshot of a directory is an overlay, which LXC chooses when no kind is named


class DirectoryWithMounts(Directory):
    """A directory together with the file systems that the host has mounted inside it. For reading only."""

    @property
    def mount_options(self) -> list[str]:
        return ["--rbind", self.directory]

    def snapshot(self, workspace: str, copier: Copier) -> NativeSnapshot | None:
        return None


class Btrfs(_OnTheHost):
    names = ("btrfs",)
    tool = "btrfs"

    def as_request(self) -> StorageRequest:
        return StorageRequest("btrfs")

    @classmethod
    def discard(cls) -> str:
        is_plain = f'[ "$(stat -c %i "$0/rootfs" 2>/dev/null)" != {SUBVOLUME_INODE} ]'
        return f'{is_plain} || btrfs subvolume delete "$0/rootfs" 2>/dev/null\n'


def mounts_inside(storage: Storage) -> list[str]:
    """The host's mount points inside a rootfs directory. The container sees their files, but a view does not."""
    if not storage.directory:
        return []
    top = f"{real_path(storage.directory)}/"
    return sorted({point for point in mount_points(os.getpid()) if point.startswith(top)})
