"""Decides what a backup's manifest says about the container's mounts, and reads that back."""

from __future__ import annotations

import posixpath
from typing import Sequence

from ..._host.paths import is_within
from ..data import Data, DataMount
from ..storage.tarballs import BackupManifest, SavedMount
from .plan import Backup


def saved_mounts(data: Data, copied: Sequence[DataMount], otherwise: str) -> list[SavedMount]:
    """Each mount with its place in the backup, or with the reason that it has none: its own, or `otherwise`."""

    def saved(mount: DataMount) -> SavedMount:
        for number, outer in enumerate(copied):
            if mount not in data.not_in([outer]) and not mount.is_missing:
                member = posixpath.normpath(f"mounts/{number}/{posixpath.relpath(mount.real, outer.real)}")
                return SavedMount(mount.target, mount.source, member)
        return SavedMount(mount.target, mount.source, left_out=mount.left_out or otherwise)

    return [saved(mount) for mount in data.mounts]


def for_retention(path: str, manifest: BackupManifest, mounts: Sequence[DataMount], size: int = 0) -> Backup:
    """`mounts` are the mounts that the container has now."""
    sequence, created = manifest.order
    held = frozenset(f"{mount.source} on {mount.target}" for mount in mounts if _has_files_of(manifest, mount))
    return Backup(path, created.astimezone(), size, held, sequence, manifest.clock_behind)


def _has_files_of(manifest: BackupManifest, mount: DataMount) -> bool:
    if not manifest.id:  # release 0.2.0 named only the sources
        return any(is_within(mount.source, source) for source in manifest.mounts)
    return any(each.source == mount.source or each.target == mount.target for each in manifest.filled_mounts)
