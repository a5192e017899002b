"""Reads everything that one container's plan depends on, and nothing else."""

from __future__ import annotations

import fcntl
import os
import struct
from contextlib import suppress
from dataclasses import replace
from typing import Any, Iterable

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import migrate
from ..._host.commands import which
from ..._host.errors import BerthError
from ..._host.files import list_directory
from ..._host.paths import encode, exists, is_directory, is_executable, is_file, is_link
from ..._host.places import locate
from ..configs import read_config
from ..departure import read_departure
from ..features.base import ClaimKind
from ..features.convert import CONVERT, ConversionFacts, id_difference
from ..features.devices import read_bound_nodes
from ..features.ephemeral import is_ephemeral
from ..features.exclusive import EXCLUSIVE, ExclusiveFacts
from ..features.generation import GENERATION, RebuildFacts
from ..features.limits import LIMITS
from ..features.mounts import MOUNTS, changes_sources, new_mounts
from ..features.network.addresses import ADDRESS
from ..features.registry import FEATURES
from ..features.rename import RENAMED_FROM
from ..hold import LACKING, hold_of
from ..ids import IdMap
from ..location import Location
from ..model import ABSENT, SNAPSHOTS_DIRECTORY, Actual, Saved, StorageRequest, Wanted
from ..mount_entries import binds_by_target, bound_sources
from ..plan_facts import ClaimFacts, Contents, CreationFacts, Elsewhere, Facts, RemovalFacts
from ..record import CREATING
from ..seeds import seeds_of
from ..storage.kinds import kind_named, storage_of
from ..storage.zfs import taken_dataset
from .baseline import read_baseline
from .containers import Observer, defined_in, observe_one
from .host import Host
from .instances import addresses_of
from .neighbours import known_lxc_paths, neighbours, snapshot_clones

_F_OFD_GETLK = 36
_FLOCK = "hhqqi"


def observe(wanted: Wanted, host: Host, observer: Observer | None = None) -> tuple[Actual, Facts]:
    """The container, and the facts for its plan."""
    observer = observer or Observer([wanted.location], host)
    actual = observer.observe(wanted.location, limits=bool(LIMITS.wanted(wanted)))
    incomplete, removed = actual.record.phase == CREATING, wanted.state == "absent"
    former = _former(wanted, host) if RENAMED_FROM.wanted(wanted) and not removed else None
    new = not (removed or former) and (incomplete or actual.state == ABSENT)
    creation = _creation_facts(wanted, host, observer) if new else None
    needs = needed_paths(wanted, new=new)
    saved_record = creation.saved.record if creation and creation.saved else None
    record = replace(saved_record, phase=CREATING) if saved_record else actual.record
    observed = {feature.name: feature.observe(wanted, record) for feature in FEATURES}
    if EXCLUSIVE.wanted(wanted):
        config = (former[0] if former else actual).config
        observed[EXCLUSIVE.name] = ExclusiveFacts(
            read_baseline(wanted, host), read_bound_nodes(config) if config else {}
        )
    # What is missing may only be on a disk that is not mounted.
    missing = [] if removed else [path for path, state in observed[MOUNTS.name].items() if state is None]
    if missing or new or actual.state == ABSENT:
        _require_disks(
            wanted, [wanted.location.directory, *missing, *([wanted.source.storage.directory] if new else [])]
        )
    conversion = _conversion(wanted, actual, host) if CONVERT.wanted(wanted) and not (new or removed) else None
    rebuild = _rebuild(wanted, actual, host, observer) if GENERATION.is_due(wanted, actual) and not removed else None
    return actual, Facts(
        host=host.facts,
        seed=int.from_bytes(os.urandom(16), "big"),
        features={**observed, RENAMED_FROM.name: former, CONVERT.name: conversion, GENERATION.name: rebuild},
        directory=locate(wanted.location.directory, observer.mounts) if needs else None,
        needs=tuple(locate(path, observer.mounts) for path in needs),
        reads=tuple(locate(path, observer.mounts) for path in wanted.source.files) if new else (),
        archived=_archived_rootfs(wanted.archive) if wanted.archive else None,
        contents=None if new or removed else _contents(wanted, former[0] if former else actual, host),
        creation=creation,
        removal=_removal_facts(wanted, actual, host, observer) if may_delete(wanted, actual) else None,
        elsewhere=_elsewhere(actual) if incomplete or actual.state == ABSENT else None,
        clone=observe(wanted.clone, host) if wanted.clone else None,
    )


def _require_disks(wanted: Wanted, paths: Iterable[str]) -> None:
    from .data import require_disk  # compiled only if something is missing

    for path in filter(None, paths):
        require_disk(path, wanted.location)


def _conversion(wanted: Wanted, actual: Actual, host: Host) -> ConversionFacts | None:
    config = actual.config and migrate(actual.config)
    if not (config and id_difference(wanted.source, IdMap.of(config), host.facts, isolated=actual.record.isolated)):
        return None
    from .conversion import observe_conversion  # compiled only for this

    return observe_conversion(wanted, actual, config, host)


def _rebuild(wanted: Wanted, actual: Actual, host: Host, observer: Observer) -> RebuildFacts | None:
    if actual.config is None:
        return None
    from .rebuild import observe_rebuild  # compiled only for this

    # The container keeps its storage and its ids.
    source = wanted.source._replace(storage=StorageRequest(), idmap="", unprivileged=None)
    creation = _creation_facts(replace(wanted, source=source), host, observer)
    return observe_rebuild(wanted, actual, migrate(actual.config), creation, host)


def _contents(wanted: Wanted, actual: Actual, host: Host) -> Contents | None:
    config, location = actual.config, actual.location
    running = actual.started_with or config
    if not (config and running and (hold_of(config, LACKING) or seeds_of(config) or changes_sources(wanted, running))):
        return None
    from .contents import hidden_by, source_contents  # compiled only for this

    sources = source_contents({*MOUNTS.needs(wanted), *binds_by_target(config, location).values()})
    return sources._replace(hidden=hidden_by(new_mounts(wanted, running), config, location, host.facts))


def _elsewhere(actual: Actual) -> Elsewhere | None:
    if actual.record.phase == CREATING:
        from ..move_journal import read_journal  # compiled only for an incomplete container

        if journal := read_journal(actual.location):
            return Elsewhere(journal.source, is_arriving=True)
    departure = read_departure(actual.location)
    return Elsewhere(departure.to) if departure else None


def _former(wanted: Wanted, host: Host) -> tuple[Actual, RemovalFacts] | None:
    location = wanted.location.sibling(RENAMED_FROM.wanted(wanted))
    if not exists(location.directory):
        return None
    observer = Observer([location], host)
    actual = observer.observe(location)
    return None if actual.state == ABSENT else (actual, removal_facts(actual, host, observer))


def may_delete(wanted: Wanted, actual: Actual) -> bool:
    ends_ephemeral = wanted.state == "stopped" and actual.config is not None and is_ephemeral(actual.config)
    return wanted.state == "absent" or actual.record.phase == CREATING or ends_ephemeral


def needed_paths(wanted: Wanted, *, new: bool) -> list[str]:
    """The paths that the task names, and that must still exist after the task."""
    paths = [wanted.archive, *([wanted.location.lxc_path, wanted.source.storage.directory] if new else [])]
    return [*filter(None, paths), *(path for feature in FEATURES for path in feature.needs(wanted))]


def named_paths(actual: Actual) -> list[str]:
    """The container's directory, its storage and the sources of its mounts."""
    location, config = actual.location, migrate(actual.config or LxcConfig.parse(""))
    storage = [path for path in (storage_of(config).owns, actual.record.storage) if path.startswith("/")]
    return [location.directory, location.file("rootfs"), *storage, *bound_sources(config)]


def _removal_facts(wanted: Wanted, actual: Actual, host: Host, observer: Observer) -> RemovalFacts:
    facts = removal_facts(actual, host, observer)
    if wanted.state == "absent" and actual.config and (wanted.clone or wanted.location.key in host.task_originals):
        from .digest import files_digest  # compiled only for this

        return facts._replace(digest=files_digest(actual.location, actual.config, host.facts))
    return facts


def _old_states(location: Location) -> tuple[str, ...] | None:
    from ..storage.snapshots import read_snapshots, snapshot_names  # compiled only for a container with snapshots

    names = [snapshot.name for snapshot in read_snapshots(location) if snapshot.is_old_state]
    return tuple(names) if set(names) == set(snapshot_names(location)) else None


def removal_facts(actual: Actual, host: Host, observer: Observer) -> RemovalFacts:
    location, mounts = actual.location, observer.mounts
    places = {path: locate(path, mounts) for path in named_paths(actual)}
    sources = bound_sources(actual.config) if actual.config else ()
    own = [place for path, place in places.items() if path not in sources]
    return RemovalFacts(
        directory=places[location.directory],
        places=places,
        own=tuple(own),
        users=tuple(neighbours(host).users_of(own, location)),
        live_users=observer.usage.users(location, own),
        mounts=tuple(mounts),
        clones=tuple(snapshot_clones(location)),
        has_snapshots=bool(list_directory(location.file("snaps"))),
        nested_volumes=tuple(storage_of(actual.config).nested_volumes()) if actual.config else (),
        rootfs_is_link=bool(actual.record.storage) and is_link(actual.record.storage),
        being_created="partial" in actual.files and _is_locked(location.file("partial")),
        old_states=_old_states(location) if SNAPSHOTS_DIRECTORY in actual.files else None,
    )


def claim_facts(host: Host, kinds: Iterable[ClaimKind[Any]] = ()) -> ClaimFacts:
    """Reads every container that can be found, and what these kinds of claim need to know about the host."""
    everyone = [location for lxc_path in known_lxc_paths(host) for location in defined_in(lxc_path)]
    observer, containers = Observer(everyone, host), []
    for location in everyone:
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            containers.append(observer.observe(location))
    observed: dict[object, Any] = {kind: kind.observe() for kind in kinds}
    facts = ClaimFacts(tuple(containers), tuple(addresses_of(os.getpid())), observed)
    if ADDRESS not in observed or host.uid:
        return facts
    from .namespaces import foreign_addresses  # compiled only for a new address

    # Incus runs its containers from an lxcpath too, and keeps their configs elsewhere.
    known = [each.instance.init for each in containers if each.instance and each.config]
    return facts._replace(foreign_addresses=foreign_addresses(known))


def _archived_rootfs(path: str) -> str | None:
    from ..storage.tarballs import archived_rootfs  # tarfile is slow to import

    return archived_rootfs(path)


def _saved(wanted: Wanted) -> tuple[Saved | None, tuple[str, ...]]:
    from .saved import observe_saved

    return observe_saved(wanted)


def _creation_facts(wanted: Wanted, host: Host, observer: Observer) -> CreationFacts:
    from .privilege import observe_id_facts  # compiled only for a new container

    location, source = wanted.location, wanted.source
    kind, directory = kind_named(source.storage.kind), source.storage.directory
    existing = [*filter(is_file, (source.image, source.base_config))]
    existing += filter(exists, (directory, kind.new_volume(source.storage)))
    owner = neighbours(host).owner_of(locate(directory, observer.mounts), location) if directory else ""
    saved, lacking = _saved(wanted) if source.is_saved else (None, ())
    copied = source.clone_from and not source.clone_snapshot
    original = observe_one(location.sibling(source.clone_from), host) if copied else None
    original_storage = storage_of(original.config) if original and original.config else None
    names = list_directory(location.directory)
    facts = CreationFacts(
        saved=saved,
        lacking=lacking,
        default_config=host.default_config,
        given_config=read_config(source.base_config) if source.base_config in existing else None,
        original=original,
        existing=frozenset(existing),
        programs=frozenset(program for program in (kind.tool, "rsync") if program and which(program)),
        templates=_templates(source.template, host) if source.template else (),
        directory_is_rootfs=bool(directory) and exists(f"{directory}/etc/passwd"),
        taken_dataset=taken_dataset(location.name, source.storage, original_storage),
        directory_owner=owner,
        subdirectories=frozenset(name for name in names if is_directory(location.file(name))),
        ids=observe_id_facts(wanted, host),
    )
    if not source.is_copy:
        return facts
    from .original import with_original_data  # compiled only for a copy

    return with_original_data(facts, wanted, host)


def _templates(named: str, host: Host) -> tuple[str, ...]:
    directory = os.path.join(host.shared_directory, "templates")
    stock = [
        name[4:]
        for name in list_directory(directory)
        if name.startswith("lxc-") and is_executable(f"{directory}/{name}")
    ]
    return (*stock, named) if named.startswith("/") and is_executable(named) else tuple(stock)


def _is_locked(path: str) -> bool:
    try:
        with open(encode(path), "rb") as file:
            answer = fcntl.fcntl(file, _F_OFD_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, 0, 0, 0, 0))
    except OSError:
        return True
    return bool(struct.unpack(_FLOCK, answer)[0] != fcntl.F_UNLCK)
