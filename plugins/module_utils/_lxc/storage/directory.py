"""A rootfs that is a directory of the host: a plain one, or a btrfs subvolume."""

from __future__ import annotations

from ..model import StorageRequest
from .base import Storage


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


class Directory(_OnTheHost):
    names = ("dir",)

    @classmethod
    def copy_options(cls, request: StorageRequest, *, snapshot: bool) -> list[str]:
        # A snapshot of a directory is an overlay, which LXC chooses when no kind is named.
        return ["--snapshot"] if snapshot else super().copy_options(request, snapshot=False)


class Btrfs(_OnTheHost):
    names = ("btrfs",)
    tool = "btrfs"
