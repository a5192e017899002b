"""The host paths that other containers rely on, which no creation or removal may touch."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache
from typing import Iterator, Sequence

from ..._host.errors import BerthError
from ..._host.paths import is_within
from ..features.mounts import bound_sources
from ..location import Location
from .containers import defined_in
from .host import Host


def users_of(folders: Sequence[str], location: Location, host: Host) -> Iterator[tuple[Location, str]]:
    """Each other container with storage or a mount source in one of these real paths, and that path."""
    for user, path, _is_storage in _paths_in_use(location.lxc_path, host):
        inside = any(is_within(path, folder) for folder in folders)
        if inside and user.key != location.key and os.path.exists(user.file("config")):
            yield user, path


def owner_of(directory: str, location: Location, host: Host) -> Location | None:
    """Another container whose storage is, holds or lies within this directory."""
    real = os.path.realpath(directory)
    for owner, path, is_storage in _paths_in_use(location.lxc_path, host):
        overlaps = is_storage and (is_within(real, path) or is_within(path, real))
        if overlaps and owner.key != location.key and os.path.exists(owner.file("config")):
            return owner
    return None


@lru_cache(maxsize=None)
def _paths_in_use(lxc_path: str, host: Host) -> list[tuple[Location, str, bool]]:
    found = []
    for location in (location for folder in sorted({lxc_path, host.default_path}) for location in defined_in(folder)):
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            config = host.read_config(location.file("config")) or host.parse("")
            storage = [location.directory, *config.get("lxc.rootfs.path").split(":")]
            for paths, is_storage in ((storage, True), (bound_sources(config), False)):
                found += [(location, os.path.realpath(path), is_storage) for path in paths if os.path.isabs(path)]
    return found
