"""One run of lxc_backup."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timezone
from functools import partial
from typing import Any, Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host import guard, progress
from ..._host.errors import BerthError, afterwards, describe, option_name
from ..._host.files import make_directories, remove, rename
from ..._host.guardian import on_death
from ..._host.mounts import read_mounts
from ..._host.paths import encode, exists, is_directory
from ..._host.places import locate
from ..apply.copies.capture import Pause
from ..apply.copies.workspace import NAME, when_unlocked
from ..apply.locks import lock_container
from ..errors import ContainerError
from ..features.startup import STARTUP
from ..model import Actual
from ..observe.containers import observe_one, present_files
from ..observe.host import Host
from ..selection import Entry, check_storage, container_folder, data_mounts, select, unfinished, work_through
from ..storage.copying import Copier
from ..storage.kinds import storage_of
from ..storage.last_backup import LastBackup, read_last_backup, write_last_backup
from ..storage.tarballs import BackupManifest, backup_paths, origin_of, read_tarball
from ..storage.times import parse_time, spell_time
from . import write
from .boot import boot
from .plan import Backup, Request, read_request, to_prune, young_enough


def back_up(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request, host = read_request(params), Host(predicting=check_mode)
    folder = container_folder(params["lxc_path"], host)
    if exists(request.dest) and not is_directory(request.dest):
        raise BerthError(f"dest must be a folder, and {request.dest} is a file", option="dest")
    if request.work_dir and not is_directory(request.work_dir):
        raise BerthError(f"work_dir {request.work_dir} is no directory; make it first", option="work_dir")
    entries, warnings = select(params["containers"], folder, required=not host.lxc_missing)
    return work_through(
        entries, partial(_back_up, request, host), key="backups", doing="copy and pack", warnings=warnings
    )


def _back_up(request: Request, host: Host, entry: Entry) -> None:
    location = entry.location
    entry.result.update(path="", size=0, paused=0.0, verified="", pruned=[], mounts_left_out=[], skipped_because="")
    with nullcontext(-1) if host.predicting else lock_container(location) as lock:
        try:
            _Job(request, host, entry, Copier(request.timeout, [lock])).run()
        except (BerthError, OSError) as error:
            if not host.predicting and exists(location.file("config")):
                with suppress(BerthError, OSError):  # the disk may be full
                    write_last_backup(location, replace(read_last_backup(location), error=describe(error)))
            raise


class _Job:
    """One container's backup."""

    def __init__(self, request: Request, host: Host, entry: Entry, copier: Copier) -> None:
        self._request = request
        self._host = host
        self._entry = entry
        self._copier = copier
        location = entry.location
        self._work = f"{request.work_dir}/{NAME}-{location.label}" if request.work_dir else location.file(NAME)
        # Hosts may share the folder, and have containers of one name.
        self._own = f"{location.name}-{hashlib.sha256(encode(origin_of(location))).hexdigest()[:8]}"

    def run(self) -> None:
        entry, request = self._entry, self._request
        actual = observe_one(entry.location, self._host)
        if unfinished(actual) and not entry.named:
            entry.result.update(skipped_because=unfinished(actual))
            return
        if unfinished(actual) or actual.config is None:
            raise ContainerError(unfinished(actual))
        check_storage(actual)
        old = self._old_backups()
        young = young_enough(old, datetime.now(timezone.utc), request.min_interval)
        if young:
            reason = f"its backup of {young.created:%Y-%m-%d %H:%M} is younger than {option_name('min_interval')}"
            entry.result.update(path=young.path, size=os.path.getsize(encode(young.path)), skipped_because=reason)
            return
        new = self._new_backup()
        manifest = self._manifest(actual, actual.config, new)
        self._check_places(actual, actual.config, manifest)
        pruned = [each.path for each in to_prune(old, new, request.keep)]
        entry.result.update(mounts_left_out=list(manifest.mounts_left_out))
        if self._host.predicting:
            entry.result.update(changed=True, path=new.path, pruned=pruned)
        else:
            self._write(actual, actual.config, manifest, new)
            self._prune(pruned)
        entry.before = sorted(each.path for each in old)
        entry.after = [*(path for path in entry.before if path not in pruned), new.path]

    def _old_backups(self) -> list[Backup]:
        """Those that this module made of this very container."""
        location, found = self._entry.location, []
        for path in backup_paths(self._request.dest, location.name):
            try:
                manifest = read_tarball(path).manifest
            except (BerthError, OSError) as error:
                self._entry.warnings.append(f"{describe(error)}. It is neither counted nor pruned")
                continue
            if manifest and manifest.origin == origin_of(location):
                found.append(Backup(path, parse_time(manifest.created).astimezone()))
        return found

    def _new_backup(self) -> Backup:
        while True:
            now = datetime.now(timezone.utc)
            stem = os.path.join(self._request.dest, f"{self._entry.location.name}-{now:%Y%m%dT%H%M%SZ}")
            if not any(exists(stem + suffix) for suffix in (".tar.zst", ".tar.gz")):
                return Backup(stem + write.suffix(), now.astimezone())
            time.sleep(0.2)

    def _manifest(self, actual: Actual, config: LxcConfig, new: Backup) -> BackupManifest:
        location = actual.location
        data = data_mounts(config)
        included = [path for path in data if self._request.mounts and is_directory(path)]
        return BackupManifest(
            name=location.name,
            lxc_path=location.real_lxc_path,
            host=os.uname().nodename,
            created=spell_time(new.created.astimezone(timezone.utc)),
            folder=location.directory,
            autostart=STARTUP.describe(actual, self._host.facts)["autostart"],
            files=present_files(config, location.directory),
            mounts=tuple(included),
            mounts_left_out=tuple(path for path in data if path not in included),
        )

    def _check_places(self, actual: Actual, config: LxcConfig, manifest: BackupManifest) -> None:
        place = partial(locate, mounts=read_mounts(os.getpid()))
        packed = [*storage_of(config).uses, *manifest.mounts]
        for path in (actual.location.directory, *packed):
            if place(path).holds(place(self._request.dest)):
                raise ContainerError(
                    f"dest is in {path}, which is part of the container; choose a place outside", option="dest"
                )
        for path in (path for path in packed if place(path).holds(place(self._work))):
            raise ContainerError(
                f"its copy would be made in {path}, which is copied; name another place as {option_name('work_dir')}"
            )

    def _write(self, actual: Actual, config: LxcConfig, manifest: BackupManifest, new: Backup) -> None:
        """The file gets a backup's name only once it is verified."""
        request, copier, pause = self._request, self._copier, Pause(actual.location, self._host)
        partial_path, unverified = f"{request.dest}/.{self._own}.partial", f"{request.dest}/{self._own}.unverified"
        make_directories(request.dest, mode=0o700)
        remove(partial_path)
        with on_death(when_unlocked(["rm", "-f", partial_path], copier)), afterwards(partial(remove, partial_path)):
            try:
                write.pack(actual, config, manifest, partial_path, work=self._work, copier=copier, pause=pause)
                progress.at(actual.location.name, f"verify by {request.verify}")
                write.read_back(partial_path, copier)
                if request.verify == "boot":
                    self._boot(partial_path, manifest, config, keep_as=unverified)
                if exists(new.path):
                    raise ContainerError(
                        f"another host has just written {new.path}; set {option_name('dest')} for each host apart"
                    )
                rename(partial_path, new.path)
            finally:
                self._entry.result.update(paused=round(pause.seconds, 3))
        size = os.path.getsize(encode(new.path))
        self._entry.result.update(changed=True, path=new.path, size=size, verified=request.verify)
        write_last_backup(actual.location, LastBackup(manifest.created, new.path, request.verify))
        remove(unverified)

    def _boot(self, path: str, manifest: BackupManifest, config: LxcConfig, *, keep_as: str) -> None:
        try:
            boot(path, manifest, config, self._request, work=self._work, host=self._host, copier=self._copier)
        except BerthError as error:  # it may still be the only copy of the latest data
            rename(path, keep_as)
            self._entry.result.update(changed=True)
            raise ContainerError(f"its backup failed the boot test, and is kept as {keep_as}: {error}") from None

    def _prune(self, paths: list[str]) -> None:
        for path in paths:
            guard.check(guard.Scope((locate(path, read_mounts(os.getpid())),)))
            remove(path)
            self._entry.result["pruned"].append(path)
