"""Decides what a backup's manifest says about the container's mounts, and reads that back."""

from __future__ import annotations

import posixpath
from typing import Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_within
from ..data import Data, DataMount
from ..location import Location
from ..mount_entries import binds_by_target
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


def mounts_of(manifest: BackupManifest, config: LxcConfig) -> list[SavedMount]:
    """Each mount that the backup holds or lacks. Release 0.2.0 named only sources, so its config gives the rest."""
    if manifest.id:
        return manifest.saved_mounts
    found = []
    for target, source in binds_by_target(config, Location(manifest.name, posixpath.dirname(manifest.folder))).items():
        holders = [(number, outer) for number, outer in enumerate(manifest.mounts) if is_within(source, outer)]
        if target and holders:
            member = f"mounts/{holders[0][0]}/{posixpath.relpath(source, holders[0][1])}"
            found.append(SavedMount(target, source, posixpath.normpath(member)))
        elif target and source in manifest.mounts_left_out:
            found.append(SavedMount(target, source, left_out="the backup was made without mounts"))
    return found


def for_retention(path: str, manifest: BackupManifest, mounts: Sequence[DataMount], size: int = 0) -> Backup:
    """`mounts` are the mounts that the container has now."""
    sequence, created = manifest.order
    held = frozenset(f"{mount.source} on {mount.target}" for mount in mounts if _has_files_of(manifest, mount))
    return Backup(path, created.astimezone(), size, held, sequence, manifest.clock_behind)


def _has_files_of(manifest: BackupManifest, mount: DataMount) -> bool:
    if not manifest.id:  # release 0.2.0 named only the sources
        return any(is_within(mount.source, source) for source in manifest.mounts)
    return any(each.source == mount.source or each.target == mount.target for each in manifest.filled_mounts)
