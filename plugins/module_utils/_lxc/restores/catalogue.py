"""The backups in the stores that a host uses. Each store is listed once."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from posixpath import basename
from typing import Any, Iterator, Mapping, Sequence

from ..location import Location
from ..observe.data import require_disk
from ..storage.newest import Backup
from ..storage.store import Store
from ..storage.stores import STORE_OPTIONS, open_store
from .choice import Found, Point, name_of
from .moments import spell_moment
from .request import Request


class Catalogue:
    def __init__(self, lxc_path: str) -> None:
        self._lxc_path = lxc_path
        self._stores: dict[str, tuple[Store, list[Found]]] = {}

    def open(self, options: Mapping[str, Any]) -> tuple[Store, Sequence[Found]]:
        store = open_store({name: options.get(name) for name in STORE_OPTIONS})  # without the options for writing
        if store.place not in self._stores:
            if store.directory:
                require_disk(store.directory, Location("", self._lxc_path))
            self._stores[store.place] = store, list(store.list())
        return self._stores[store.place]

    @property
    def places(self) -> list[str]:
        return list(self._stores)

    @property
    def found(self) -> list[Found]:
        return [each for _store, found in self._stores.values() for each in found]

    def containers_of(self, host: str) -> list[Location]:
        """The containers that were backed up on a host, by default on this host."""
        manifests = (each.manifest for each in self.found if isinstance(each, Backup))
        places = {(each.name, each.lxc_path) for each in manifests if each.host == (host or os.uname().nodename)}
        return [Location(name, lxc_path) for name, lxc_path in sorted(places)]

    def listing(self, request: Request, point: Point) -> Iterator[dict[str, Any]]:
        """By container and host, the oldest first."""
        rows = ((describe(each), each.created) for each in self.found)
        for row, created in sorted(rows, key=lambda pair: (pair[0]["container"], pair[0]["host"], pair[1])):
            is_chosen = any(fnmatchcase(row["container"], glob) for glob in request.containers or ["*"])
            if is_chosen and request.from_host in ("", row["host"]) and created <= (point.time or created):
                yield row


def describe(found: Found) -> dict[str, Any]:
    """A backup, as the result shows it."""
    known = {"container": name_of(found), "backup": basename(found.path), "time": spell_moment(found.created)}
    if not isinstance(found, Backup):
        return {**known, "path": found.path, "host": "", "id": "", "size": 0, "verified": "", "error": found.error}
    manifest, size = found.manifest, found.tarball.size
    own = {"host": manifest.host, "id": "".join(found.ids[:1]), "size": size, "verified": manifest.verified}
    return {**known, "path": found.path, **own, "error": ""}
