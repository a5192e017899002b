"""Reads one container's data and its old backups, and plans its backup."""

from __future__ import annotations

import os
from dataclasses import replace
from datetime import datetime
from typing import Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import option_name
from ..._host.files import list_directory
from ..._host.mounts import read_mounts
from ..._host.paths import exists, is_directory, is_within, real_path
from ..._host.places import locate
from ..apply.copies.workspace import NAME
from ..data import Data, DataMount
from ..errors import ContainerError
from ..features.startup import STARTUP
from ..location import Location
from ..model import STOPPED, Actual
from ..observe.backups import observe_owner, own_backups
from ..observe.containers import present_files
from ..observe.contents import has_files
from ..observe.data import mounted_data, mounted_rootfs, observe_data, with_running_mounts
from ..observe.host import Host
from ..observe.instances import find_instance
from ..observe.neighbours import neighbours
from ..observe.unpackaged import unpackaged_files
from ..repository import without_scheme
from ..selection import Selected, copyable_config
from ..steps import Step
from ..storage.checks import Checker
from ..storage.copying import Copier
from ..storage.last_backup import LastBackup, read_last_backup
from ..storage.newest import Backup as Stored
from ..storage.ownership import Owner
from ..storage.store import Store
from ..storage.tarballs import BackupManifest, SavedMount
from ..storage.times import in_future, parse_time, spell_time
from .excludes import excluded_members, is_excluded
from .manifest import for_retention, saved_mounts
from .places import disks_of
from .plan import Request, leap, to_prune, young_enough
from .steps import BackUp, Identify, Prune, RunBeforeCommand


def plan_backup(request: Request, store: Store, entry: Selected, actual: Actual, host: Host) -> list[Step]:
    location, config, last = entry.location, copyable_config(actual), read_last_backup(entry.location)
    data = _data(request, actual, config)
    copied = [] if request.mounts is False else data.in_backup
    owner = observe_owner(location, config, actual.record, last)
    store.refresh()  # under the container's lock, so that no other run is half way through a backup of it
    address, now = store.new_address(location.name)
    checker = Checker(store, last.checked, Copier(request.timeout), now)
    stored = _old_backups(store, owner, checker, now, entry)
    manifest = _manifest(actual, config, data, copied, now, host)
    manifest = replace(
        manifest,
        id=owner.record.id,
        verified=request.verify,
        origins=owner.record.origins,
        excluded=request.exclude,
        empty_mounts=_empty_mounts(manifest.saved_mounts, request.exclude),
        sequence=max((manifest.order[0] - 1, last.sequence, *(each.manifest.order[0] for each in stored))) + 1,
        clock_behind=any(each.created > now for each in stored),
    )
    old = [for_retention(each.path, each.manifest, data.mounts, each.tarball.size) for each in stored]
    new = for_retention(address, manifest, data.mounts)
    if store.repository and os.path.dirname(last.path) == store.place and not store.stamp(last.path):
        entry.warnings.append(f"the last backup, {last.path}, is gone; check that the repository's disk is mounted")
    young = young_enough(old, new, request.min_interval, checker.is_whole)
    dates = [*(each.created for each in old), *map(parse_time, filter(None, [last.created]))]
    leapt = leap(dates, parse_time(last.jumped) if last.jumped else None, now)
    pruned = [] if young or leapt else [each.path for each in to_prune(old, new, request.keep, checker.is_whole)]
    entry.warnings += [_uncounted(f"{path} is damaged: {damage}") for path, damage in checker.damaged.items()]
    if young:
        reason = f"the backup of {young.created:%Y-%m-%d %H:%M} is younger than {option_name('min_interval')}"
        entry.details.update(path=young.path, size=young.size, skipped_because=reason)
        return []
    if leapt and request.keep:
        entry.warnings.append(
            f"the clock said {leapt:%Y-%m-%d}, more than a year after the backup before, so nothing is pruned for a "
            "week from then; check the host's clock"
        )
    lacking = (each for each in manifest.saved_mounts if each.left_out)
    left_out = [{"path": each.target, "source": each.source, "reason": each.left_out} for each in lacking]
    entry.details.update(
        mounts_left_out=list(manifest.mounts_left_out), left_out=left_out, excluded=list(request.exclude)
    )
    entry.before = sorted(each.path for each in old)
    entry.after = [*(path for path in entry.before if path not in pruned), address]
    work = f"{request.work_dir}/{NAME}-{location.label}" if request.work_dir else location.file(NAME)
    last = replace(_with_checks(last, checker, pruned, request, data, store), jumped=spell_time(leapt) if leapt else "")
    identify = [] if owner.record == actual.record else [Identify(owner.record)]
    actual = replace(actual, record=owner.record)
    # tar fails on a file that anything writes to meanwhile, so for tar the mounts are always copied first.
    in_place = actual.lasting_state == STOPPED and (
        not _is_shared(copied, location, host) if store.is_incremental else not copied
    )
    before = [RunBeforeCommand(actual)] if request.before_command and actual.lasting_state != STOPPED else []
    back_up = BackUp(actual, config, manifest, data.rootfs, copied, address, work, last, in_place)
    return [*before, *identify, back_up, *map(Prune, pruned)]


def _data(request: Request, actual: Actual, config: LxcConfig) -> Data:
    """Raises if a disk is missing from what is to be copied."""
    location, record = actual.location, actual.record
    data = observe_data(location, config, record)
    if request.mounts is False:
        mounted_rootfs(location, config, record)
    else:
        every = tuple(mount.target for mount in data.mounts)
        data = mounted_data(location, config, replace(record, mounts_in_backup=every) if request.mounts else record)
    if data.rootfs.directory and _is_empty(data.rootfs.directory):
        raise ContainerError(f"the rootfs {data.rootfs.directory} is empty or missing; is its disk mounted?")
    return with_running_mounts(data, actual)


def _old_backups(store: Store, owner: Owner, checker: Checker, now: datetime, entry: Selected) -> list[Stored]:
    """The container's backups, without those that are found damaged. Warns of those that do not count."""
    own, unreadable = own_backups(store, owner)
    entry.warnings += [_uncounted(each.error) for each in unreadable]
    entry.warnings += [
        _uncounted(f"{each.path} is dated in the future") for each in own if in_future(each.created, now)
    ]
    return [each for each in own if not checker.is_suspect(each.path) or checker.is_whole(each.path)]


def _uncounted(problem: str) -> str:
    return f"{problem}. The backup is neither counted nor pruned"


def _manifest(
    actual: Actual, config: LxcConfig, data: Data, copied: Sequence[DataMount], now: datetime, host: Host
) -> BackupManifest:
    location, mounts = actual.location, saved_mounts(data, copied, f"{option_name('mounts')} is false")
    return BackupManifest(
        name=location.name,
        lxc_path=location.real_lxc_path,
        host=os.uname().nodename,
        created=spell_time(now),
        folder=location.directory,
        autostart=STARTUP.describe(actual, host.facts)["autostart"],
        files=present_files(config, location.directory),
        mounts=tuple(mount.source for mount in copied),
        mounts_left_out=tuple(dict.fromkeys(each.source for each in mounts if each.left_out)),
        data=tuple(each._asdict() for each in mounts),
        host_files=unpackaged_files(config, location.directory),
    )


def _empty_mounts(mounts: Sequence[SavedMount], exclude: Sequence[str]) -> tuple[str, ...]:
    excluded = excluded_members(exclude, mounts)
    held = (each for each in mounts if each.member)
    return tuple(each.target for each in held if is_excluded(each.member, excluded) or not has_files(each.source))


def _is_shared(mounts: Sequence[DataMount], location: Location, host: Host) -> bool:
    """Whether another container that runs may write to these mounts."""
    table = read_mounts(os.getpid())
    users = (user for mount in mounts for user in neighbours(host).sharing(locate(mount.source, table), location))
    return any(map(find_instance, users))


def _with_checks(
    last: LastBackup, checker: Checker, pruned: Sequence[str], request: Request, data: Data, store: Store
) -> LastBackup:
    """With what this run has learnt of backups and disks. What is known of another store stays."""
    elsewhere = [path for path in checker.checks if os.path.dirname(path) != store.place]
    paths = [path for path in checker.checks if path in elsewhere or (store.stamp(path) and path not in pruned)]
    on_this_host = [real_path(path) for path in map(without_scheme, elsewhere) if path.startswith("/")]
    other_disks = {disk for disk in last.disks if any(is_within(path, disk) for path in on_this_host)}
    if request.mounts is False:  # the mounts' disks were not looked for
        other_disks |= {disk for disk in last.disks if any(is_within(mount.real, disk) for mount in data.mounts)}
    disks = {*data.disks, *disks_of((store.directory, request.work_dir)), *other_disks}
    return replace(last, checks=tuple(checker.checks[path]._asdict() for path in paths), disks=tuple(sorted(disks)))


def _is_empty(path: str) -> bool:
    return not set(list_directory(path)) - {"lost+found"} if is_directory(path) else not exists(path)
