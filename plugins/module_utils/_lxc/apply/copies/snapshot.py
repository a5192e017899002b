"""Takes a snapshot. A snapshot has its name only while it is complete."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any, ContextManager

from ...._formats.lxc_config import LxcConfig
from ...._host import stored
from ...._host.files import make_directories, rename, write_atomically
from ... import record
from ...data import Data
from ...model import SNAPSHOTS_DIRECTORY, Actual
from ...observe.containers import present_files
from ...storage import snapshots
from ...storage.copying import Copier
from ...storage.snapshots import SnapshotManifest, snapshot_path
from ...storage.times import spell_time
from .capture import capture
from .freeze_budget import FreezeBudget
from .workspace import NAME, Workspace


def take_snapshot(
    name: str,
    actual: Actual,
    config: LxcConfig,
    data: Data,
    copier: Copier,
    at_rest: ContextManager[Any],
    *,
    budget: FreezeBudget | None = None,
    automatic: bool = False,
    whole: bool = False,
) -> SnapshotManifest:
    """The container runs until `at_rest` is entered, for the last pass over its files."""
    location = actual.location
    workspace = Workspace(location.file(NAME))
    work, rootfs, mounts = workspace.path, data.rootfs.layer, data.in_snapshot
    others = {f"mounts/{number}": mount.storage for number, mount in enumerate(mounts)}
    disks = (f"{top}/{path}" for top, tree in {"rootfs": rootfs, **others}.items() for path in tree.below)
    with workspace.created(config, copier):
        method, _copy = capture(rootfs, workspace, copier, at_rest, others=others, budget=budget)
        files = present_files(config, location.directory)
        make_directories(f"{work}/files")
        copier.copy_files(files, location.directory, f"{work}/files")
        manifest = SnapshotManifest(
            created=spell_time(datetime.now(timezone.utc)),
            folder=location.directory,
            method=method,
            state=actual.lasting_state,
            automatic=automatic,
            files=files,
            mounts=tuple(mount.source for mount in mounts),
            targets=tuple(mount.target for mount in mounts),
            disks=tuple(disks),
            whole=whole,
        )
        texts = {
            "config": config.text,
            record.FILE: record.record_text(actual.record.restarted()),
            snapshots.MANIFEST: stored.dump(manifest, version=snapshots.FORMAT),
        }
        for file, text in texts.items():
            write_atomically(f"{work}/{file}", text, mode=0o600)
        copier.flush(work)
        make_directories(location.file(SNAPSHOTS_DIRECTORY), mode=0o711)
        rename(work, snapshot_path(location, name))
    return manifest
