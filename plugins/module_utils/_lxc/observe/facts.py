"""Reads all that one container's plan depends on, and nothing that it cannot need."""

from __future__ import annotations

import fcntl
import os
import struct
from contextlib import suppress
from typing import Sequence

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import migrate
from ..._host.bridges import dhcp_pool
from ..._host.commands import which
from ..._host.errors import BerthError
from ..._host.files import list_directory
from ..._host.guard import locate
from ..._host.mounts import read_mounts
from ..._host.paths import encode, exists, is_executable, is_file
from ..configs import read_config
from ..features.limits import LIMITS
from ..features.mounts import bound_sources
from ..features.registry import FEATURES
from ..location import Location
from ..model import ABSENT, Actual, AddressFacts, CreationFacts, Facts, RemovalFacts, Wanted
from ..record import CREATING
from ..storage.kinds import kind_named, storage_of
from .containers import Observer, defined_in, observe_one
from .host import Host
from .instances import addresses_of
from .neighbours import neighbours_of, snapshot_clones

_F_OFD_GETLK = 36
_FLOCK = "hhqqi"


def observe(wanted: Wanted, host: Host, observer: Observer | None = None) -> tuple[Actual, Facts]:
    """The container, and the facts for its plan."""
    observer = observer or Observer([wanted.location], host)
    actual = observer.observe(wanted.location, limits=bool(LIMITS.wanted(wanted)))
    half_made, removed = actual.record.phase == CREATING, wanted.state == "absent"
    needs = needed_paths(wanted)
    return actual, Facts(
        host=host.facts,
        seed=int.from_bytes(os.urandom(16), "big"),
        features={feature.name: feature.observe(wanted) for feature in FEATURES},
        folder=locate(wanted.location.directory, observer.mounts) if needs else None,
        needs=tuple(locate(path, observer.mounts) for path in needs),
        creation=_creation_facts(wanted, host) if not removed and (half_made or actual.state == ABSENT) else None,
        removal=removal_facts(actual, host) if removed or half_made else None,
        clone=observe(wanted.clone, host) if wanted.clone else None,
    )


def needed_paths(wanted: Wanted) -> list[str]:
    """The paths that the task names, and that must outlive the container."""
    return [*filter(None, [wanted.archive]), *(path for feature in FEATURES for path in feature.needs(wanted))]


def named_paths(actual: Actual) -> list[str]:
    """Its folder, its storage and the sources of its mounts."""
    location, config = actual.location, migrate(actual.config or LxcConfig.parse(""))
    storage = [path for path in (storage_of(config).owns, actual.record.storage) if path.startswith("/")]
    return [location.directory, location.file("rootfs"), *storage, *bound_sources(config)]


def removal_facts(actual: Actual, host: Host) -> RemovalFacts:
    location, mounts = actual.location, read_mounts(os.getpid())
    places = {path: locate(path, mounts) for path in named_paths(actual)}
    sources = bound_sources(actual.config) if actual.config else ()
    own = [place for path, place in places.items() if path not in sources]
    return RemovalFacts(
        folder=places[location.directory],
        places=places,
        users=tuple(neighbours_of(location, host).users_of(own, location)),
        mounts=tuple(mounts),
        clones=tuple(snapshot_clones(location)),
        has_snapshots=bool(list_directory(location.file("snaps"))),
        being_created="partial" in actual.files and _is_locked(location.file("partial")),
    )


def address_facts(locations: Sequence[Location], host: Host) -> AddressFacts:
    """Reads every container in the default lxcpath, and in the folders of these."""
    folders = {host.default_path, *(location.lxc_path for location in locations)}
    everyone = [location for folder in sorted(folders) for location in defined_in(folder)]
    observer, containers = Observer(everyone, host), []
    for location in everyone:
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            containers.append(observer.observe(location))
    return AddressFacts(tuple(containers), tuple(addresses_of(os.getpid())), dhcp_pool())


def _creation_facts(wanted: Wanted, host: Host) -> CreationFacts:
    location, source = wanted.location, wanted.source
    kind, directory = kind_named(source.storage.kind), source.storage.directory
    existing = [*filter(is_file, (source.image, source.base_config))]
    existing += filter(exists, (directory, kind.new_volume(source.storage)))
    owner = (
        neighbours_of(location, host).owner_of(locate(directory, read_mounts(os.getpid())), location)
        if directory
        else ""
    )
    return CreationFacts(
        default_config=host.default_config,
        given_config=read_config(source.base_config) if source.base_config in existing else None,
        original=observe_one(location.sibling(source.clone_from), host) if source.clone_from else None,
        existing=frozenset(existing),
        programs=frozenset(program for program in (kind.tool, "rsync") if program and which(program)),
        templates=_templates(source.template, host) if source.template else (),
        directory_owner=owner,
    )


def _templates(named: str, host: Host) -> tuple[str, ...]:
    folder = os.path.join(host.shared_directory, "templates")
    stock = [
        name[4:] for name in list_directory(folder) if name.startswith("lxc-") and is_executable(f"{folder}/{name}")
    ]
    return (*stock, named) if named.startswith("/") and is_executable(named) else tuple(stock)


def _is_locked(path: str) -> bool:
    try:
        with open(encode(path), "rb") as file:
            answer = fcntl.fcntl(file, _F_OFD_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, 0, 0, 0, 0))
    except OSError:
        return True
    return bool(struct.unpack(_FLOCK, answer)[0] != fcntl.F_UNLCK)
