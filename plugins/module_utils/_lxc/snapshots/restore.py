"""Decides what the restore of a snapshot overwrites, what it leaves, and how it can be taken back."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime
from typing import Iterator, Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.guard import Scope
from ..data import Data, DataMount
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.mounts import source_map
from ..hold import RESTORING, hold_of
from ..location import Location
from ..model import Actual, Carried, Copying, How
from ..record import Record, is_same_container
from ..storage.base import Storage
from ..storage.directory import Directory
from ..storage.shifting import Tree, rootfs_tree
from ..storage.snapshots import OLD_STATE, Snapshot
from ..storage.times import timed_name
from .plan import require_sources, snapshot_config
from .steps import DiscardSnapshot, RestoreSnapshot, StopForRestore, TakeSnapshot


class RestorePlan(NamedTuple):
    stop: StopForRestore
    restore: RestoreSnapshot
    superseded: Sequence[DiscardSnapshot]  # the states from before earlier restores
    warnings: Sequence[str]


def plan_restore(
    name: str,
    actual: Actual,
    data: Data,
    snapshots: Sequence[Snapshot],
    *,
    scopes: Mapping[str, Scope],
    overwritten: Scope,
    now: datetime,
) -> RestorePlan:
    """After an interrupted restore, the old state is the snapshot which that restore took."""
    config, by_name = snapshot_config(actual, RESTORING), {snapshot.name: snapshot for snapshot in snapshots}
    if name not in by_name:
        raise ContainerError(f"there is no snapshot {name!r}; the container has: {', '.join(by_name) or 'none'}")
    require_sources(data, actual)
    snapshot, interrupted = by_name[name], hold_of(config, RESTORING)
    saved = by_name.get(interrupted.subject) if interrupted else None
    held = {each.target for each in restored_mounts(snapshot, data).values()}
    if saved and snapshot.manifest.whole and not held <= set(saved.manifest.targets):
        raise ContainerError(
            "an earlier restore was interrupted, and its snapshot lacks mounts that would now be overwritten; "
            f"first restore the snapshot {saved.name}"
        )
    old_name = saved.name if saved else timed_name(OLD_STATE, now, by_name)
    old_state = TakeSnapshot(actual, config, data, old_name, whole=snapshot.manifest.whole)
    stop = StopForRestore(old_state, bool(saved), saved.manifest.state if saved else actual.lasting_state, overwritten)
    # The interrupted restore may have written to mounts and disks that this snapshot does not hold.
    first = saved if saved and saved is not snapshot and (saved.manifest.mounts or saved.manifest.disks) else None
    # The state before a backup's restore is the only copy of what was written since that backup.
    passing = (each.name for each in snapshots if each.is_old_state and not each.manifest.whole)
    earlier = (each for each in passing if each not in (name, old_state.name))
    superseded = [DiscardSnapshot(scopes[each], each) for each in earlier if not scopes[each].kept]
    return RestorePlan(stop, RestoreSnapshot(snapshot, old_state, first), superseded, list(_warnings(snapshot, data)))


def restored(snapshot: Snapshot, config: LxcConfig, record: Record, actual: Actual) -> Carried:
    """The container's settings once the snapshot, which holds this config and record, is restored."""
    if snapshot.manifest.whole and not is_same_container(record, actual.record):
        actual = _with_identity(actual, config, record)
    return carry(Copying(How.REVERT, snapshot.manifest.folder, config, record, actual))


def _with_identity(actual: Actual, config: LxcConfig, record: Record) -> Actual:
    """The container as the one whose files it gets: with its history of backups, and with its MAC addresses."""
    today = actual.config or LxcConfig.parse("")
    for key in {
        key for key, _value in today.entries if re.fullmatch(r"lxc\.net\.\d+\.hwaddr", key) and config.get(key)
    }:
        today = today.assign(key, [config.get(key)])
    own = replace(actual.record, id=record.id, ancestor=record.ancestor, origin_without_id=record.origin_without_id)
    return replace(actual, config=today, record=replace(own, origins=record.origins[:-1]))


def with_whole_mounts(data: Data, name: str, snapshots: Sequence[Snapshot], config: LxcConfig) -> Data:
    """Adds the mounts of a whole snapshot that is restored, or that an interrupted restore has taken."""
    interrupted = hold_of(config, RESTORING)
    used = (each.manifest for each in snapshots if each.name in (name, interrupted and interrupted.subject))
    return data.with_snapshot({target for manifest in used if manifest.whole for target in manifest.targets})


def restored_mounts(snapshot: Snapshot, data: Data) -> dict[str, DataMount]:
    """The mounts that the snapshot holds and that still have `snapshot: true`, by their directory in the snapshot."""
    today = {mount.target: mount for mount in data.in_snapshot}
    held = enumerate(snapshot.manifest.targets)
    return {f"mounts/{number}": today[target] for number, target in held if target in today}


def overwrites(snapshot: Snapshot, data: Data) -> list[tuple[Storage, Storage]]:
    """Each tree of the snapshot, and the storage that it replaces. A disk that the snapshot lacks is left as it is."""

    def with_held_disks(storage: Storage, tree: str) -> Storage:
        held = tuple(path for path in storage.below if f"{tree}/{path}" in snapshot.manifest.disks)
        return Directory(storage.directory, below=held) if storage.below else storage

    mounts = restored_mounts(snapshot, data).items()
    trees = [(Directory(f"{snapshot.path}/{tree}"), with_held_disks(mount.storage, tree)) for tree, mount in mounts]
    return [(snapshot.layer, with_held_disks(data.rootfs.layer, "rootfs")), *trees]


def shifts(snapshot: Snapshot, then: LxcConfig, now: LxcConfig, data: Data, location: Location) -> list[Tree]:
    """For each of the `overwrites`, how the snapshot's ids become today's. `then` is the snapshot's config."""
    trees = [rootfs_tree(data.rootfs.layer, then, now)]
    for mount in restored_mounts(snapshot, data).values():
        trees.append(
            Tree(mount.storage, source_map(mount.target, then, location), source_map(mount.target, now, location))
        )
    for tree in (tree for tree in trees if tree.old != tree.new and tree.storage.below):
        raise ContainerError(
            f"the snapshot {snapshot.name} has other ids than the container, and files cannot be shifted while a disk "
            f"is mounted on {tree.storage.directory}/{tree.storage.below[0]}; unmount the disk first"
        )
    return trees


def _warnings(snapshot: Snapshot, data: Data) -> Iterator[str]:
    mounts = restored_mounts(snapshot, data)
    for mount in data.not_in(list(mounts.values())):
        if mount.writable:
            why = "the snapshot does not hold it" if mount.snapshot else "only a mount with snapshot: true is restored"
            yield f"the mount {mount.target} (source {mount.source}) keeps today's files: {why}"
    trees = {"rootfs": data.rootfs, **{tree: mount.storage for tree, mount in mounts.items()}}
    for tree, storage in trees.items():
        held = [path[len(tree) + 1 :] for path in snapshot.manifest.disks if path.startswith(f"{tree}/")]
        for path in sorted(set(storage.below) - set(held)):
            yield f"the disk on {storage.directory}/{path} keeps today's files: the snapshot does not hold it"
        for path in sorted(set(held) - set(storage.below)):
            yield f"{storage.directory}/{path} was a disk of its own at the snapshot, and is restored as a directory"
