"""Reads the backup, archive or snapshot that a new container is created from."""

from __future__ import annotations

import os

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import which
from ..._host.paths import is_directory, is_file
from ..configs import parse_config
from ..errors import ContainerError
from ..location import Location
from ..model import Saved, Wanted
from ..mount_entries import all_mounts, bound_sources
from ..record import parse_record
from ..relocation import without_own_includes
from ..repository import Repository
from ..storage.kinds import storage_of
from ..storage.newest import Choice
from ..storage.snapshots import read_snapshot, snapshot_names
from ..storage.store import DirectoryStore
from ..storage.stores import reader_of, store_of
from ..storage.tarballs import Tarball, read_tarball
from .data import require_disk
from .host_files import observe_host_files


def observe_saved(wanted: Wanted) -> tuple[Saved | None, tuple[str, ...]]:
    """The source, and what the host lacks for it."""
    source = wanted.source
    if source.repository and not which("restic"):  # check mode passes over this on a bare host
        return None, ("restore_from: restic is not installed; the role lxc_host installs it",)
    if source.restore_from:
        tarball, warnings = _find_backup(source.restore_from, source.repository, wanted.location)
        saved = saved_of(tarball, warnings, source.repository) if tarball else None
        absent = f"restore_from: {source.restore_from} does not exist, or contains no backup of {wanted.name}"
    else:
        original = wanted.location.sibling(source.clone_from)
        saved = _from_snapshot(original, source.clone_snapshot)
        known = ", ".join(snapshot_names(original)) or "none"
        absent = f"clone_from: {original.name} has no snapshot {source.clone_snapshot!r}; it has: {known}"
    return saved, () if saved else (absent,)


def parse_saved(text: str, directory: str) -> LxcConfig:
    """Parses a config whose directory is not on this host, with the files that it includes from elsewhere."""
    config = LxcConfig.parse(text)
    return parse_config(without_own_includes(config, directory).text).with_lines(config.lines)


def _find_backup(path: str, repository: Repository | None, location: Location) -> Choice:
    """The backup named, or a store's newest backup. An unreadable backup is an error: an older one would lose data."""
    if directory := repository.directory if repository else path:
        require_disk(directory, location)
    if repository:
        store = reader_of(repository)
        return store.newest(location) if path == store.place else Choice(store.read(path))
    if not is_directory(path):
        return Choice(read_tarball(path) if is_file(path) else None)
    return DirectoryStore(path).newest(location)


def saved_of(tarball: Tarball, warnings: tuple[str, ...], repository: Repository | None) -> Saved:
    manifest = tarball.manifest
    if manifest:
        config, record = parse_saved(tarball.config, manifest.folder), parse_record(tarball.record, tarball.path)
        saved_files = store_of(tarball.path, repository).host_files(tarball.path) if manifest.host_files else ()
        outside = observe_host_files(saved_files, config)
        config, warnings = outside.config, (*warnings, *outside.warnings)
        for path in set(manifest.mounts) - set(map(os.path.normpath, bound_sources(config))):
            if not config.get("lxc.mount.fstab") and not manifest.files:
                raise ContainerError(
                    f"{tarball.path} would be unpacked to {path}, which is not a mount of its container"
                )
        if manifest.host != os.uname().nodename:
            warnings += (f"{tarball.path} is a backup from another host: of {manifest.name} on {manifest.host}",)
        named = {os.path.normpath(mount.source) for mount in all_mounts(config)}
        unnamed = (path for path in manifest.mounts_left_out if path not in named)
        return Saved(
            tarball.path,
            manifest.folder,
            config,
            record,
            manifest.autostart,
            manifest.files,
            manifest.mounts,
            members={
                **dict.fromkeys(manifest.mounts_left_out, ""),
                **{m.source: m.member for m in manifest.saved_mounts},
            },
            host_files=outside.missing,
            warnings=(*warnings, *(f"the backup does not contain the files of {path}" for path in unnamed)),
            repository=repository,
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
    config, mounts = parse_saved(config.text, directory), snapshot.manifest.mounts
    return Saved(snapshot.path, directory, config, record, files=files, mounts=mounts, rootfs=rootfs)
