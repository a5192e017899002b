"""A rootfs that is a ZFS dataset, or a snapshot of a dataset."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..._host.commands import output_of, run, which
from ..._host.paths import encode
from ..model import StorageRequest
from .base import VOLUME_LINK, NativeSnapshot, Storage

if TYPE_CHECKING:
    from .copying import Copier

# With -d, a snapshot that somebody holds or has cloned goes when that ends. It stays busy for a moment after a mount.
_REMOVE_SNAPSHOT = f"""\
snapshot=$(readlink "$0/{VOLUME_LINK}")
case $snapshot in zfs:*@berth-*)
  snapshot=${{snapshot#zfs:}}
  if zfs list "$snapshot" >/dev/null 2>&1; then
    zfs destroy -d "$snapshot" 2>/dev/null || {{ sleep 3; zfs destroy -d "$snapshot"; }} || exit
  fi
esac
"""


class Zfs(Storage):
    names = ("zfs",)
    tool = "zfs"
    is_volume = mounted_on_host = True

    @property
    def mount_options(self) -> list[str]:
        # As LXC mounts it: the helper mount.zfs refuses some datasets, depending on their mountpoint.
        return ["--internal-only", "-t", "zfs", "-o", "ro" if "@" in self.path else "zfsutil", self.path]

    def exists(self) -> bool:
        return bool(self._family())

    def nested_volumes(self) -> list[str]:
        return self._family("-r", "-t", "filesystem,volume")[1:]

    def prepare_new(self) -> None:
        # A dataset stores no ACLs unless it is told to.
        output_of(["zfs", "set", "acltype=posixacl", "xattr=sa", self.path])

    def snapshot(self, workspace: str, copier: Copier) -> NativeSnapshot:
        saved = Zfs(f"{self.path}@berth-{os.urandom(6).hex()}")
        os.symlink(encode(saved.text), encode(f"{workspace}/{VOLUME_LINK}"))  # first, so that a killed run's is found
        return NativeSnapshot("zfs", ("zfs", "snapshot", saved.path), saved)

    @classmethod
    def discard(cls) -> str:
        return _REMOVE_SNAPSHOT

    def as_request(self) -> StorageRequest:
        return StorageRequest("zfs", zfs_root=os.path.dirname(self.path))

    @classmethod
    def create_options(cls, request: StorageRequest) -> list[str]:
        return super().create_options(request) + ([f"--zfsroot={request.zfs_root}"] if request.zfs_root else [])

    def _family(self, *options: str) -> list[str]:
        listing = run(["zfs", "list", "-H", "-o", "name", *options, self.path]).stdout if which("zfs") else ""
        return listing.splitlines()


def taken_dataset(name: str, request: StorageRequest, original: Storage | None) -> str:
    """The dataset that LXC would give a new container or a clone of `original`, if that dataset exists already.

    LXC does not refuse such a dataset: it writes the new container over the files that are there.
    """
    if isinstance(original, Zfs):
        request = original.request_like(request)
    if request.kind != "zfs":
        return ""
    dataset = Zfs(f"{request.zfs_root or output_of(['lxc-config', 'lxc.bdev.zfs.root']).strip()}/{name}")
    return dataset.path if dataset.exists() else ""
