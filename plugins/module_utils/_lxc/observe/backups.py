"""Finds the backups that belong to a container."""

from __future__ import annotations

import os
from functools import partial

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.paths import file_id
from ..configs import read_config
from ..hold import MOVED, hold_of
from ..location import Location
from ..record import Record, new_id, read_record
from ..storage.last_backup import LastBackup
from ..storage.newest import Backup, Unreadable
from ..storage.ownership import Owner
from ..storage.store import Store
from ..storage.tarballs import origin_of


def observe_owner(location: Location, config: LxcConfig, record: Record, last: LastBackup) -> Owner:
    """The container, with an id even if it has none yet."""
    owner = Owner(origin_of(location), record, config, partial(_is_twin, location, record.id))
    return owner.identified(last.path, new_id())


def own_backups(store: Store, owner: Owner) -> tuple[list[Backup], list[Unreadable]]:
    """The container's backups, and the files under any of its names that cannot be read."""
    found = [each for name in owner.names for each in store.list(name)]
    readable = [each for each in found if isinstance(each, Backup)]
    return owner.own(readable), [each for each in found if isinstance(each, Unreadable)]


def _is_twin(location: Location, own_id: str, directory: str) -> bool:
    if file_id(directory) in (None, file_id(location.directory)):
        return False
    other = Location(os.path.basename(directory), os.path.dirname(directory))
    try:
        return read_record(other).id == own_id and not hold_of(read_config(other.file("config")), MOVED)
    except (BerthError, OSError):
        return True
