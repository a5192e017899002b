"""Restores a backup over a container: the backup is unpacked into the form of a snapshot, which is then restored."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timezone
from typing import Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host import progress
from ..._host.commands import output_of
from ..._host.errors import BerthError, option_name
from ..._host.files import write_atomically
from ..._host.paths import encode, is_directory, real_path
from ..._host.quantities import is_number
from .. import ids, record
from ..apply.creation.host_files import restore_host_files
from ..apply.runner import Job
from ..data import Data, DataMount
from ..errors import ContainerError
from ..hold import RESTORING
from ..location import Location
from ..model import Actual
from ..observe.containers import defined_in, observe_one
from ..observe.data import mounted_data
from ..observe.host import Host
from ..observe.neighbours import known_lxc_paths
from ..observe.saved import saved_of
from ..record import Record, is_same_container, read_record
from ..selection import Selected
from ..snapshots.apply import SnapshotWork
from ..snapshots.plan import Request as SnapshotRequest
from ..snapshots.plan import snapshot_config
from ..snapshots.restore import restored
from ..snapshots.run import check_settings, observe_restore
from ..storage.copying import Copier
from ..storage.last_backup import note_restored
from ..storage.snapshots import Snapshot, SnapshotManifest, read_snapshots
from .mounts import plan_mounts
from .request import Request
from .source import Source
from .unpacking import unpack


def replace_container(request: Request, source: Source, entry: Selected, job: Job) -> None:
    """The container is stopped only once the whole backup lies unpacked beside it."""
    location, host, manifest = entry.location, job.host, source.backup.manifest
    actual, workspace = observe_one(location, host), source.options.workspace(location, host)
    today = snapshot_config(actual, RESTORING)
    data = mounted_data(location, today, actual.record)
    if data.rootfs.lower_layers:
        raise ContainerError(
            "the rootfs is an overlay, which cannot be overwritten; remove the container, then restore"
        )
    saved = saved_of(source.store.read(source.backup.path), (), source.store.repository)
    trees, warnings = plan_mounts(source.read()[1], data, request.skip_mounts)
    if not request.replace:
        _refuse_older_files(list(trees.values()), location, source.backup.created)
    if {"config", "rootfs", record.FILE} & set(manifest.files):
        raise ContainerError(f"{saved.path} would overwrite one of the container's own files")

    config = saved.config
    for key in ("lxc.rootfs.path", ids.KEY):
        config = config.assign(key, today.values(key))
    then = _unless_taken(saved.record or Record(), actual, host)
    members = [f"mounts/{number}" for number in range(len(manifest.mounts))]
    targets = {member: trees[member].target for member in members if member in trees}
    snapshot = Snapshot(
        os.path.basename(saved.path),
        workspace.path,
        SnapshotManifest(
            created=manifest.created,
            folder=manifest.folder,
            method="copy",
            state=actual.lasting_state,
            files=manifest.files,
            targets=tuple(targets.get(member, "") for member in members),
            whole=True,
        ),
    )
    now = datetime.now(timezone.utc)
    plan = observe_restore(snapshot.name, actual, [*read_snapshots(location), snapshot], host, now, kind="backup")
    settings = restored(snapshot, config, then, actual)
    if not saved.host_files:  # LXC can read the config only once these files are there
        check_settings(settings, f"the backup {snapshot.name}")
    entry.warnings += [
        *saved.warnings,
        *warnings,
        *(text.replace("snapshot's", "backup's") for text in settings.warnings),
    ]
    entry.before = today.text.splitlines()
    entry.after = [f"# files: as in {snapshot.name}", *settings.config.text.splitlines()]

    timeout = source.options.timeout
    job.handlers = SnapshotWork(
        SnapshotRequest("restored", stop_timeout=request.stop_timeout, timeout=timeout)
    ).handlers
    with ExitStack() as held:
        if not host.predicting:
            copier = Copier(timeout, [job.lock])
            held.enter_context(workspace.created(today, copier))
            progress.at(location.name, "unpack the backup")
            unpack(
                source, workspace.path, targets, saved=saved.config, wanted=config, workspace=workspace, copier=copier
            )
            snapshot = _completed(snapshot, config, then, data.with_snapshot(targets.values()), entry)
            restore_host_files(saved.host_files)
        job.run([plan.stop, replace(plan.restore, snapshot=snapshot)])
    if not (host.predicting or is_same_container(then, actual.record)):
        note_restored(location, saved.path, saved.repository)


def _completed(snapshot: Snapshot, config: LxcConfig, then: Record, data: Data, entry: Selected) -> Snapshot:
    """Writes the settings beside the files. Of today's disks, the snapshot holds those that the backup has."""
    write_atomically(f"{snapshot.path}/config", config.text, mode=0o600)
    write_atomically(f"{snapshot.path}/{record.FILE}", record.record_text(then), mode=0o600)
    today = {mount.target: mount.storage for mount in data.mounts}
    mounts = {f"mounts/{number}": today[target] for number, target in enumerate(snapshot.manifest.targets) if target}
    disks, top = [], real_path(snapshot.path)
    for tree, storage in {"rootfs": data.rootfs, **mounts}.items():
        for path in storage.below:
            if is_directory(copy := f"{top}/{tree}/{path}") and real_path(copy) == copy:
                disks.append(f"{tree}/{path}")
            else:
                entry.warnings.append(
                    f"the disk on {storage.directory}/{path} keeps today's files: the backup lacks it"
                )
    return snapshot._replace(manifest=replace(snapshot.manifest, disks=tuple(disks)))


def _unless_taken(then: Record, actual: Actual, host: Host) -> Record:
    """The backup's record. If the backup's container lives on under another name, this container keeps its own id."""
    others = (each for path in known_lxc_paths(host) for each in defined_in(path) if each.key != actual.location.key)
    for other in others if then.id and then.id != actual.record.id else ():
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            if read_record(other).id == then.id:
                return replace(then, id=actual.record.id)
    return then


def birth_of(path: str) -> int:
    """When a directory was created, in seconds; 0 if its file system does not say."""
    born = output_of(["stat", "--dereference", "--format=%W", "--", path]).strip()
    return int(born) if is_number(born) else 0


def _refuse_older_files(mounts: Sequence[DataMount], location: Location, backed_up: datetime) -> None:
    """A disk that outlived the rest of the host has newer data than the backup, which is not overwritten unasked."""
    since = max(backed_up.timestamp(), birth_of(location.directory))
    for mount in mounts:
        files = (os.path.join(top, name) for top, _directories, names in os.walk(encode(mount.real)) for name in names)
        if any(_changed_before(path, since) for path in files):
            raise ContainerError(
                f"{mount.source} has files from before the container was created anew, which may be newer than the "
                f"backup; keep them with {option_name('skip_mounts')}={mount.target}, or restore over them with "
                f"{option_name('replace')}=true"
            )


def _changed_before(path: bytes, time: float) -> bool:
    with suppress(FileNotFoundError):  # the container runs
        return os.lstat(path).st_ctime < time
    return False
