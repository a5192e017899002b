"""Gives up the copies that are only kept to save time, when a backup or a restore needs their room."""

from __future__ import annotations

from contextlib import nullcontext, suppress

from ...._host.errors import BerthError
from ...._host.locks import locked
from ...location import Location
from ...observe.containers import defined_in
from ...observe.host import Host
from ...observe.neighbours import known_lxc_paths
from ...storage.copying import Copier
from ...storage.room import Room
from ..locks import container_lock_file
from .kept import KeptCopy


def reclaim_one(own: Location, host: Host, timeout: float, disk: str) -> bool:
    """Deletes an idle copy, if the disk with this mount point has any. The caller holds the lock of `own`."""
    for location in (each for path in known_lxc_paths(host) for each in defined_in(path)):
        kept = KeptCopy(location.directory, Copier(timeout))
        if not kept.is_whole or Room.at(kept.path).disk != disk:
            continue
        lock = locked(container_lock_file(location), what=f"the container {location.name}", timeout=0)
        with suppress(BerthError), nullcontext() if location.key == own.key else lock:  # another run has the container
            kept.discard()
            return True
    return False
