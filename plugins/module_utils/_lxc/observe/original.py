"""Reads the mounts of the container that a new container is a copy of, and who uses their sources now."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.mounts import read_mounts
from ..._host.paths import is_within
from ..._host.places import locate
from ..configs import read_config
from ..data import DataMount
from ..features.mounts import MOUNTS
from ..ids import IdMap
from ..location import Location
from ..model import Wanted
from ..mount_entries import all_mounts
from ..plan_facts import CreationFacts, OriginalMount
from ..record import Record, read_record
from .contents import source_contents
from .conversion import observe_arrival
from .data import observe_data, require_disk
from .host import Host
from .neighbours import neighbours


class _User(NamedTuple):
    name: str = ""
    is_original: bool = False
    is_related: bool = False


def with_original_data(facts: CreationFacts, wanted: Wanted, host: Host) -> CreationFacts:
    """Adds what the plan of a copy needs to know about data. Raises if a disk of a cloned rootfs is not mounted."""
    if facts.saved:
        directory, config, record = facts.saved.directory, facts.saved.config, facts.saved.record or Record()
    elif facts.original and facts.original.config:
        directory, config, record = facts.original.location.directory, facts.original.config, facts.original.record
    else:
        return facts
    original = Location(os.path.basename(directory), os.path.dirname(directory))
    data = observe_data(original, config, Record())  # with the defaults, `backup` tells the container's own data
    for path in () if facts.saved else data.rootfs.uses:
        require_disk(path, original, below=True)
    entries = {entry.inside(config, original): entry for entry in all_mounts(config)}
    mounts = []
    for mount in (mount for mount in data.mounts if mount.target in entries and not is_within(mount.target, "/dev")):
        is_transient = mount.disk == "/run"
        user = _user(mount, original, record, wanted, host) if facts.saved else _User()
        mounts.append(
            OriginalMount(
                mount.target,
                mount.source,
                mount.writable,
                is_data=mount.writable and not is_transient and (mount.backup or not mount.copyable),
                required=not is_transient and "optional" not in entries[mount.target].options,
                below=mount.below,
                user=user.name,
                user_is_original=user.is_original,
                user_is_related=user.is_related,
            )
        )
    remote = (mount.target for mount in data.mounts if mount.target not in entries)
    return facts._replace(
        mounts=tuple(mounts),
        contents=source_contents({*MOUNTS.needs(wanted), *(mount.source for mount in mounts)}),
        source_states=MOUNTS.observe(wanted, record),
        disks_below=() if facts.saved else data.rootfs.below,
        arrival=observe_arrival(wanted.source, IdMap.of(config), wanted.location, host, isolated=record.isolated),
        remote_below=() if facts.saved else tuple(remote),
    )


def _user(mount: DataMount, original: Location, record: Record, wanted: Wanted, host: Host) -> _User:
    """Another container that mounts the source, and whether that is the original, under its name or a later name."""
    place = locate(mount.source, read_mounts(os.getpid()))
    users = [user.location for user in neighbours(host).users_of([place], wanted.location) if not user.is_storage]
    with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
        config = read_config(original.file("config")) or LxcConfig.parse("")
        mounts_it = any(os.path.normpath(entry.source) == mount.source for entry in all_mounts(config))
        if original.key != wanted.location.key and (mounts_it or any(user.key == original.key for user in users)):
            return _User(original.name, is_original=True)
    for user in users if record.id else ():
        with suppress(BerthError, OSError):
            if (other := read_record(user)).family == record.family:
                return _User(user.name, is_original=other.id == record.id, is_related=True)
    return _User(users[0].name if users else "")
