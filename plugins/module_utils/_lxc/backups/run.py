"""One run of lxc_backup."""

from __future__ import annotations

import os
from functools import partial
from typing import Any, Iterator, Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, describe, option_name
from ..._host.mounts import read_mounts
from ..._host.paths import exists, is_directory
from ..._host.places import locate
from ..apply.copies.workspace import NAME
from ..apply.runner import Job
from ..errors import ContainerError
from ..features.startup import STARTUP
from ..model import Actual
from ..observe.containers import observe_one, present_files
from ..observe.host import Host
from ..selection import Selected, containers_directory, copyable_config, data_mounts, select, unfinished, work_through
from ..steps import Step
from ..storage.directory import mounts_inside
from ..storage.kinds import storage_of
from ..storage.store import DirectoryStore, Store
from ..storage.tarballs import BackupManifest, origin_of
from ..storage.times import parse_time, spell_time
from .apply import handlers
from .plan import Backup, Request, read_request, to_prune, young_enough
from .steps import BackUp, NoteFailure, Prune


def back_up(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request, host = read_request(params), Host(predicting=check_mode)
    directory = containers_directory(params["lxc_path"], host)
    if exists(request.dest) and not is_directory(request.dest):
        raise BerthError(f"dest must be a directory, and {request.dest} is a file", option="dest")
    if request.work_dir and not is_directory(request.work_dir):
        raise BerthError(f"work_dir {request.work_dir} is not a directory; create it first", option="work_dir")
    entries, warnings = select(params["containers"], directory, required=not host.lxc_missing)
    for entry in entries:
        entry.details.update(
            path="", size=0, paused=0.0, verified="", pruned=[], mounts_left_out=[], skipped_because=""
        )
    store = DirectoryStore(request.dest)
    work = partial(_back_up, request, store)
    return work_through(entries, work, host, handlers(request, store), key="backups", warnings=warnings)


def _back_up(request: Request, store: Store, entry: Selected, job: Job) -> None:
    try:
        job.run(_plan(request, store, entry, job.host))
    except Exception as error:
        job.run([NoteFailure(describe(error))])
        raise


def _plan(request: Request, store: Store, entry: Selected, host: Host) -> list[Step]:
    location, actual = entry.location, observe_one(entry.location, host)
    if unfinished(actual) and not entry.named:
        entry.details.update(skipped_because=unfinished(actual))
        return []
    config, old = copyable_config(actual), list(_old_backups(store, entry))
    address, now = store.new_address(location.name)
    young = young_enough(old, now, request.min_interval)
    if young:
        reason = f"the backup of {young.created:%Y-%m-%d %H:%M} is younger than {option_name('min_interval')}"
        entry.details.update(path=young.path, size=young.size, skipped_because=reason)
        return []
    work = f"{request.work_dir}/{NAME}-{location.label}" if request.work_dir else location.file(NAME)
    step = BackUp(actual, config, _manifest(request, actual, config, spell_time(now), host), address, work)
    _check_paths(step, request.dest)
    pruned = [each.path for each in to_prune(old, Backup(address, now.astimezone()), request.keep)]
    entry.details.update(mounts_left_out=list(step.manifest.mounts_left_out))
    for point in mounts_inside(storage_of(config)):
        entry.warnings.append(f"the backup omits the file system that the host has mounted at {point}")
    entry.before = sorted(each.path for each in old)
    entry.after = [*(path for path in entry.before if path not in pruned), address]
    return [step, *map(Prune, pruned)]


def _old_backups(store: Store, entry: Selected) -> Iterator[Backup]:
    """The backups that this module has made of this very container."""
    for found in store.list(entry.location.name):
        if isinstance(found, ContainerError):
            entry.warnings.append(f"{found}. The file is neither counted nor pruned")
        elif found.manifest and found.manifest.origin == origin_of(entry.location):
            yield Backup(found.path, parse_time(found.manifest.created).astimezone(), found.size)


def _manifest(request: Request, actual: Actual, config: LxcConfig, created: str, host: Host) -> BackupManifest:
    location, data = actual.location, data_mounts(config)
    included = [path for path in data if request.mounts and is_directory(path)]
    return BackupManifest(
        name=location.name,
        lxc_path=location.real_lxc_path,
        host=os.uname().nodename,
        created=created,
        folder=location.directory,
        autostart=STARTUP.describe(actual, host.facts)["autostart"],
        files=present_files(config, location.directory),
        mounts=tuple(included),
        mounts_left_out=tuple(path for path in data if path not in included),
    )


def _check_paths(step: BackUp, dest: str) -> None:
    """Raises if the backup or its workspace would lie inside what is copied."""
    place = partial(locate, mounts=read_mounts(os.getpid()))
    packed = [*storage_of(step.config).uses, *step.manifest.mounts]
    for path in (step.actual.location.directory, *packed):
        if place(path).holds(place(dest)):
            raise ContainerError(
                f"dest is in {path}, which is part of the container; choose a directory outside", option="dest"
            )
        if path in packed and place(path).holds(place(step.work)):
            raise ContainerError(
                f"the copy would be made in {path}, which is copied; name another {option_name('work_dir')}"
            )
