"""Plans the creation of a container from a backup, an archive or a snapshot."""

from __future__ import annotations

from os.path import basename, normpath
from typing import Collection

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..features.mounts import MOUNTS
from ..host_facts import HostFacts
from ..model import Actual, Copying, How, Saved, Wanted
from ..mount_entries import all_mounts


def check_saved(wanted: Wanted, saved: Saved | None, existing: Collection[str], host: HostFacts) -> None:
    """Raises if the container cannot be created from this source. `saved` is None if the source is missing."""
    source = wanted.source
    if source.storage.directory in existing:
        raise BerthError(
            f"directory {source.storage.directory} exists, and a restore writes only to a new directory; move it away"
        )
    if host.uid:
        raise BerthError("only root can create a container from a backup or a snapshot")
    if saved and source.unprivileged not in (None, bool(saved.config.values("lxc.idmap"))):
        raise BerthError(f"the files keep their owners, so unprivileged cannot differ from {saved.path}")
    if saved and source.snapshot and saved.rootfs.startswith("lvm:"):
        raise BerthError(f"{saved.path} is a logical volume, which cannot be an overlay's lower layer; omit snapshot")


def copying_saved(wanted: Wanted, saved: Saved, destination: Actual) -> Copying:
    restore = How.RESTORE if basename(saved.directory) == wanted.name else How.RESTORE_AS
    how = restore if wanted.source.restore_from else How.CLONE
    # The backup's manifest also knows of an autostart by a unit, which the config does not show.
    config = saved.config.assign("lxc.start.auto", ["1"]) if saved.autostart else saved.config
    return Copying(how, saved.directory, config, saved.record, destination, wanted)


def with_mount_places(wanted: Wanted, saved: Saved, config: LxcConfig) -> Saved:
    """Sends each mount's files to the source that the task sets, or nowhere if the task removes the mount."""
    given = MOUNTS.wanted(wanted)

    def place(source: str) -> str:
        binds = (each for each in all_mounts(config) if each.is_bind and normpath(each.source) == source)
        targets = [each.inside(config, wanted.location) for each in binds]
        if not targets or any(target not in given for target in targets):
            return source
        return next((mount.source for mount in map(given.get, targets) if mount), "")

    return saved._replace(mounts=tuple(map(place, saved.mounts)))
