"""Reads which places of the host other containers rely on, which no creation or removal may touch."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from typing import Iterator, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.files import read_text
from ..._host.guard import Place, locate
from ..._host.mounts import read_mounts
from ..._host.paths import exists
from ..configs import read_config
from ..features.mounts import bound_sources
from ..location import Location
from ..model import User
from ..storage.kinds import storage_of
from .containers import defined_in
from .host import Host


class Neighbours:
    """The containers of some folders, filed under every directory above what they use: a look-up reads no other."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._all: list[User] = []
        self._below: dict[tuple[str, str], list[User]] = defaultdict(list)
        mounts = read_mounts(os.getpid())
        for location in (location for folder in folders for location in defined_in(folder)):
            with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
                config = read_config(location.file("config")) or LxcConfig.parse("")
                storage = [location.directory, *storage_of(config).uses]
                for paths, is_storage in ((storage, True), (bound_sources(config), False)):
                    self._all += [User(location, locate(path, mounts), is_storage) for path in paths]
        for user in self._all:
            for key in _ancestors(user.place):
                self._below[key].append(user)

    def users_of(self, places: Sequence[Place], location: Location) -> list[User]:
        """The other containers that use something in these places."""
        keys = (key for place in places for key in (("", place.real), (place.device, place.inner)))
        return [
            user
            for user in dict.fromkeys(u for key in keys for u in self._below.get(key, ()))
            if _other(user, location)
        ]

    def owner_of(self, directory: Place, location: Location) -> str:
        """The name of another container whose storage is, holds or lies within this directory."""
        owners = (u for u in self._all if u.is_storage and (u.place.holds(directory) or directory.holds(u.place)))
        return next((user.location.name for user in owners if _other(user, location)), "")


def neighbours_of(location: Location, host: Host) -> Neighbours:
    """Those in its own lxcpath and in the default one."""
    return _neighbours(tuple(sorted({location.lxc_path, host.default_path})))


def snapshot_clones(location: Location) -> list[Location]:
    """The containers that LXC lists as depending on it."""
    lines = (read_text(location.file("lxc_snapshots")) or "").split("\n")
    listed = (Location(name, lxc_path) for lxc_path, name in zip(lines[::2], lines[1::2]) if name)
    return [clone for clone in listed if exists(clone.file("config"))]


_neighbours = lru_cache(maxsize=None)(Neighbours)


def _other(user: User, location: Location) -> bool:
    """Whether it is another container, and still there."""
    return user.location.key != location.key and exists(user.location.file("config"))


def _ancestors(place: Place) -> Iterator[tuple[str, str]]:
    for device, path in (("", place.real), (place.device, place.inner)):
        parts = path.rstrip("/").split("/")
        yield from ((device, "/".join(parts[:end]) or "/") for end in range(1, len(parts) + 1))
