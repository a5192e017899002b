"""Reads what a change of id map depends on: for a conversion, and for a copy that arrives on this host."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Iterator

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..configs import read_config
from ..features.convert import ConversionFacts
from ..features.mounts import MOUNTS, with_mounts
from ..ids import ISOLATED, IdMap
from ..location import Location
from ..model import Actual, Source, Wanted
from ..plan_facts import ArrivalFacts
from ..record import read_record
from .containers import defined_in
from .data import observe_data, require_disk
from .host import Host
from .isolation import read_index, reserve_isolated
from .neighbours import known_lxc_paths, neighbours


def observe_conversion(wanted: Wanted, actual: Actual, config: LxcConfig, host: Host) -> ConversionFacts:
    """Raises if a disk with files to shift is not mounted."""
    location, mounts, others = actual.location, read_mounts(os.getpid()), neighbours(host)
    data = observe_data(location, with_mounts(config, location, MOUNTS.wanted(wanted), {}), actual.record)
    sources = [mount.source for mount in MOUNTS.wanted(wanted).values() if mount and mount.convert]
    for path in (*data.rootfs.uses, *sources):
        require_disk(path, location, below=True)
    places = {path: locate(path, mounts) for path in (*data.rootfs.uses, *sources)}
    users = {path: user.name for path, place in places.items() for user in others.sharing(place, location)}
    # The container's directory gets a new owner, and overlays on its snapshots must pass through it.
    users.update(
        (location.directory, user.location.name)
        for user in others.users_of([locate(location.directory, mounts)], location)
    )
    is_isolated = wanted.source.idmap == ISOLATED
    isolated = reserve_isolated(location, host, IdMap.of(config)) if is_isolated else IdMap()
    return ConversionFacts(data, places, users, isolated)


def observe_arrival(source: Source, id_map: IdMap, location: Location, host: Host, *, isolated: bool) -> ArrivalFacts:
    """For a copy of a container that has this map, and was `isolated` or not."""
    if host.uid or source.unprivileged is False:
        return ArrivalFacts()
    if source.idmap == ISOLATED or (isolated and not source.idmap):
        return ArrivalFacts(isolated=reserve_isolated(location, host, id_map))
    is_usual = not id_map or id_map == host.facts.ids.shared
    return ArrivalFacts(is_reserved=not is_usual and any(map(id_map.overlaps, _isolated_maps(location, host))))


def _isolated_maps(location: Location, host: Host) -> Iterator[IdMap]:
    index = read_index()
    yield from index.maps_of_others(location)
    for lxc_path in {*known_lxc_paths(host), *index.lxc_paths}:
        for other in (other for other in defined_in(lxc_path) if other.key != location.key):
            with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
                if read_record(other).isolated and (config := read_config(other.file("config"))):
                    yield IdMap.of(config)
