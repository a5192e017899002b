"""Storage with a file system of its own, which only a mount shows."""

from __future__ import annotations

from ..model import StorageRequest
from .base import Storage


class Loop(Storage):
    names = ("loop",)
    sized = True

    @property
    def mount_options(self) -> list[str]:
        # mount takes the loop device that a running container has, so the two share one file system.
        return ["-o", "loop", self.path]


class Lvm(Storage):
    names = ("lvm",)
    tool = "lvcreate"
    sized = is_volume = True

    @property
    def mount_options(self) -> list[str]:
        return [self.path]

    @classmethod
    def new_volume(cls, request: StorageRequest) -> str:
        return f"/dev/{request.volume_group}/{request.volume_name}"

    @classmethod
    def create_options(cls, request: StorageRequest) -> list[str]:
        options = [f"--vgname={request.volume_group}", f"--lvname={request.volume_name}"]
        if request.thin_pool:
            options.append(f"--thinpool={request.thin_pool}")
        return super().create_options(request) + options


class Zfs(Storage):
    names = ("zfs",)
    tool = "zfs"
    is_volume = mounted_on_host = True

    @classmethod
    def create_options(cls, request: StorageRequest) -> list[str]:
        return super().create_options(request) + ([f"--zfsroot={request.zfs_root}"] if request.zfs_root else [])


class Rbd(Storage):
    names = ("rbd",)
    is_volume = True
