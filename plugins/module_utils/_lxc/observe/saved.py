"""Reads the backup, archive or snapshot that a new container is created from."""

from __future__ import annotations

import os

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_directory, is_file
from ..configs import parse_config
from ..errors import ContainerError
from ..location import Location
from ..model import Saved, Wanted
from ..mount_entries import bound_sources
from ..record import parse_record
from ..relocation import without_own_includes
from ..storage.kinds import storage_of
from ..storage.snapshots import read_snapshot, snapshot_names
from ..storage.store import DirectoryStore
from ..storage.tarballs import Tarball, read_tarball
from .ids import missing_ids


def observe_saved(wanted: Wanted) -> tuple[Saved | None, tuple[str, ...]]:
    """The source, and what the host lacks for it."""
    source = wanted.source
    if source.restore_from:
        tarball = _find_tarball(source.restore_from, wanted.location)
        saved = _from_tarball(tarball) if tarball else None
        absent = f"restore_from: {source.restore_from} does not exist, or contains no backup of {wanted.name}"
    else:
        original = wanted.location.sibling(source.clone_from)
        saved = _from_snapshot(original, source.clone_snapshot)
        known = ", ".join(snapshot_names(original)) or "none"
        absent = f"clone_from: {original.name} has no snapshot {source.clone_snapshot!r}; it has: {known}"
    return saved, tuple(missing_ids(saved.config)) if saved else (absent,)


def parse_saved(text: str, directory: str) -> LxcConfig:
    """Parses a config whose directory is not on this host, with the files that it includes from elsewhere."""
    config = LxcConfig.parse(text)
    return parse_config(without_own_includes(config, directory).text).with_lines(config.lines)


def _find_tarball(path: str, location: Location) -> Tarball | None:
    """The tarball, or a directory's newest backup. An unreadable backup is an error: an older one would lose data."""
    if not is_directory(path):
        return read_tarball(path) if is_file(path) else None
    return DirectoryStore(path).newest(location).tarball


def _from_tarball(tarball: Tarball) -> Saved:
    manifest = tarball.manifest
    if manifest:
        config, record = parse_saved(tarball.config, manifest.folder), parse_record(tarball.record, tarball.path)
        for path in set(manifest.mounts) - set(map(os.path.normpath, bound_sources(config))):
            if not config.get("lxc.mount.fstab") and not manifest.files:
                raise ContainerError(
                    f"{tarball.path} would be unpacked to {path}, which is not a mount of its container"
                )
        left_out = manifest.mounts_left_out
        return Saved(
            tarball.path, manifest.folder, config, record, manifest.autostart, manifest.files, manifest.mounts, left_out
        )
    # An archive does not record the container's directory. A rootfs that was in the directory shows the path.
    config = LxcConfig.parse(tarball.config)
    name, above = config.get("lxc.uts.name"), os.path.dirname(storage_of(config).owns)
    directory = above if storage_of(config).owns.endswith(("/rootfs", "/rootdev")) else f"/var/lib/lxc/{name}"
    return Saved(
        tarball.path, directory, parse_saved(tarball.config, directory), None, config.get("lxc.start.auto") == "1"
    )


def _from_snapshot(original: Location, name: str) -> Saved | None:
    snapshot = read_snapshot(original, name)
    if snapshot is None:
        return None
    config, record = snapshot.settings()
    directory, files, rootfs = snapshot.manifest.folder, snapshot.manifest.files, snapshot.storage(config).text
    return Saved(snapshot.path, directory, parse_saved(config.text, directory), record, files=files, rootfs=rootfs)
