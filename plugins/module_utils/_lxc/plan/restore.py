"""Plans the creation of a container from a backup, an archive or a snapshot."""

from __future__ import annotations

from os.path import basename
from typing import Collection

from ..._host.errors import BerthError
from ..features.convert import CONVERT
from ..host_facts import HostFacts
from ..model import Actual, Copying, How, Saved, Wanted


def check_saved(wanted: Wanted, saved: Saved | None, existing: Collection[str], host: HostFacts) -> None:
    """Raises if the container cannot be created from this source. `saved` is None if the source is missing."""
    source = wanted.source
    if source.storage.directory in existing:
        raise BerthError(
            f"directory {source.storage.directory} exists, and a restore writes only to a new directory; move it away"
        )
    if host.uid:
        raise BerthError("only root can create a container from a backup or a snapshot")
    differs = saved and source.unprivileged not in (None, bool(saved.config.values("lxc.idmap")))
    if saved and differs and not CONVERT.wanted(wanted):
        raise BerthError(
            f"the files keep their owners, so unprivileged cannot differ from {saved.path} without convert: true"
        )
    if saved and source.snapshot and saved.rootfs.startswith(("lvm:", "zfs:")):
        raise BerthError(
            f"{saved.path} is on LVM or ZFS, and cannot be an overlay's lower layer; {source.full_copy_fix}"
        )


def copying_saved(wanted: Wanted, saved: Saved, destination: Actual) -> Copying:
    restore = How.RESTORE if basename(saved.directory) == wanted.name else How.RESTORE_AS
    how = restore if wanted.source.restore_from else How.CLONE
    # The backup's manifest also knows of an autostart by a unit, which the config does not show.
    config = saved.config.assign("lxc.start.auto", ["1"]) if saved.autostart else saved.config
    return Copying(how, saved.directory, config, saved.record, destination, wanted)
