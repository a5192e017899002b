"""Decides what a container keeps of the backup, archive or snapshot that it is made from."""

from __future__ import annotations

from dataclasses import replace
from os.path import basename, normpath

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..features.bootstrap import BOOTSTRAP
from ..features.mounts import MOUNTS
from ..model import Saved, Wanted
from ..mount_entries import all_mounts
from ..record import CONFIGURING, Record
from ..relocation import renamed


def is_same_machine(wanted: Wanted, saved: Saved) -> bool:
    return bool(wanted.source.restore_from) and basename(saved.folder) == wanted.name


def saved_config(wanted: Wanted, saved: Saved, config: LxcConfig) -> LxcConfig:
    """What is left of the saved config, for the new folder. The rootfs is added once it is made."""
    source = wanted.source
    if source.unprivileged not in (None, bool(config.values("lxc.idmap"))):
        raise BerthError(f"its files keep their owners, so unprivileged cannot differ from {saved.path}")
    if source.snapshot and saved.rootfs.startswith("lvm:"):
        raise BerthError(f"{saved.path} is a logical volume, which no overlay can lie on; leave snapshot out")
    config = renamed(config, saved.folder, wanted.location.directory)
    config = config.without(lambda line: line.key in ("lxc.rootfs.path", "lxc.rootfs.managed"))
    if not is_same_machine(wanted, saved):
        return config.assign("lxc.uts.name", [wanted.name])
    return config.assign("lxc.start.auto", ["1"]) if saved.autostart else config


def with_mount_places(wanted: Wanted, saved: Saved, config: LxcConfig) -> Saved:
    """Has the files of each mount go to the source that the task gives it, and nowhere if the task removes it."""
    given = MOUNTS.wanted(wanted)

    def place(source: str) -> str:
        binds = (each for each in all_mounts(config) if each.is_bind and normpath(each.source) == source)
        targets = [each.inside(config, wanted.location) for each in binds]
        if not targets or any(target not in given for target in targets):
            return source
        return next((mount.source for mount in map(given.get, targets) if mount), "")

    return saved._replace(mounts=tuple(map(place, saved.mounts)))


def saved_record(wanted: Wanted, saved: Saved, storage: str) -> Record:
    """A clone is bootstrapped like any new container. What is restored has been."""
    bootstrap, record = BOOTSTRAP.wanted(wanted), saved.record
    if not wanted.source.restore_from:
        record = Record(created=True, cloned_from=wanted.source.clone_from)
    elif record is None:
        record = Record(bootstrap=bootstrap.digest if bootstrap else "")
    elif not is_same_machine(wanted, saved):
        record = Record(created=record.created, bootstrap=record.bootstrap)
    return replace(record, phase=CONFIGURING, storage=storage)
