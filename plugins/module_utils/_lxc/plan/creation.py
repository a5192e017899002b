"""Plans the creation of a container: what the host must provide, and the config that the container starts from."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterator

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import is_legacy
from ..._host.errors import BerthError
from ..._host.usage import SAME
from ..._host.wording import some
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.convert import CONVERT
from ..features.ephemeral import EPHEMERAL
from ..features.privilege import with_bindable_lib
from ..features.raw_config import with_edits
from ..hold import hold_of
from ..host_facts import HostFacts
from ..ids import ISOLATED, SHARED, IdMap, choose_map, granted_note
from ..model import WITH_IDENTITY, Actual, Carried, Copying, Saved, Source, StorageRequest, Wanted
from ..plan_facts import CreationFacts
from ..record import CONFIGURING, CREATING, FILE, Record
from ..relocation import own_files, without_own_includes
from ..steps import Create
from ..storage.kinds import kind_named, storage_of
from .copied_mounts import plan_copied_mounts
from .new_ids import NewIds, arrival_ids, missing_ids, with_ids
from .origin import creation_warnings
from .privilege import fills_with_map, obstacles, raw_id_map, with_id_map, with_overlay_marks
from .restore import check_saved, copying_saved
from .sharing import refuse_conflicts

# The files that LXC, its templates and the collection keep in a container's directory begin with one of these.
_CONTAINER_FILES = ("berth.", "berth-", "fstab", "lxc_rdepends", "lxc_snapshots", "partial", "rootdev", "rootfs")
# What a shell in a copy of a container's rootfs must not share with that container.
_NOT_FOR_SCRATCH = ("lxc.hook.", "lxc.log.", "lxc.cgroup.dir", "lxc.rootfs.")


def plan_creation(
    wanted: Wanted, actual: Actual, facts: CreationFacts, host: HostFacts, pending: Collection[str]
) -> tuple[Create, list[str], tuple[str, ...]]:
    """The step, what the host lacks for it, and warnings. Raises for what no role could provide."""
    source, directory = wanted.source, wanted.source.storage.directory
    adopted = _adopted_files(wanted, actual, facts)
    if not (source.template or source.image or source.is_copy):
        raise BerthError(
            "the container does not exist, and the task gives no template, image or clone_from to create it from"
        )
    volume = "" if facts.original else kind_named(source.storage.kind).new_volume(source.storage)
    # The storage of an incomplete container is deleted before this step.
    existing = facts.existing - {actual.record.storage} if actual.record.phase == CREATING else facts.existing
    if volume in existing:
        raise BerthError(f"the logical volume {volume} exists already; choose another lv_name")
    left_by_itself = actual.config and storage_of(actual.config).path == facts.taken_dataset
    if facts.taken_dataset and not left_by_itself:
        raise BerthError(
            f"the ZFS dataset {facts.taken_dataset} exists already, and its files would be overwritten; "
            "choose another name or zfs_root, or rename the dataset"
        )
    if EPHEMERAL.wanted(wanted) and directory in existing:
        raise BerthError(f"an ephemeral container would delete {directory}, which already exists")
    if facts.directory_owner:
        raise BerthError(f"directory {directory} overlaps the storage of the container {facts.directory_owner}")
    if facts.directory_is_rootfs and directory in existing and source.template != "none":
        raise BerthError(
            f"directory {directory} already contains a system (it has etc/passwd), which would be overwritten; "
            "name an empty directory, or run that system unchanged with template: none"
        )
    if source.restore_from and not facts.saved:  # in check mode too: no role provides a backup
        raise BerthError("; ".join(facts.lacking))
    if source.is_saved:
        check_saved(wanted, facts.saved, existing, host)
    if source.unprivileged is False and host.uid:
        raise BerthError("containers of non-root users are always unprivileged; run as root for a privileged container")
    missing = [*_missing_files(source, facts), *facts.lacking]
    if facts.original:
        missing += _check_original(wanted, facts.original, pending)
    if source.snapshot and facts.disks_below:
        raise ContainerError(
            f"clone_from: the host has mounted a disk on /{facts.disks_below[0]} in the rootfs of {source.clone_from}, "
            f"which a snapshot would not show; {source.full_copy_fix}"
        )
    staging = f"{directory}/.berth-{wanted.name}" if directory in existing else ""
    record = Record(created=True, phase=CREATING, storage=volume or staging or directory, cloned_from=source.clone_from)
    saved = facts.saved or _as_saved(facts)
    warnings: tuple[str, ...] = ()
    if saved:
        copying = copying_saved(wanted, saved, Actual(wanted.location, record=replace(record, phase=CONFIGURING)))
        base, final, _options, warnings = _carried(wanted, copying, facts)
        ids = _ids_of_copy(wanted, saved, facts, host) or NewIds(IdMap.of(base), final.isolated)
        base, final = with_ids(base, ids.id_map), replace(final, isolated=ids.isolated)
        missing += () if ids.grants or saved.is_live else missing_ids(ids.id_map, host.ids)
        base, refills, about_mounts = plan_copied_mounts(wanted, saved, base, facts)
        warnings = (*saved.warnings, *about_mounts, *warnings)
        create = Create(source, base, record, staging, saved, final, copying.how in WITH_IDENTITY, refills, ids.grants)
    else:
        base, grants = with_id_map(_base_config(source, facts), wanted, facts, host)
        record = replace(record, isolated=source.idmap == ISOLATED)
        create = _with_shift(Create(source, base, record, staging, grants=grants), facts, host)
    base = with_bindable_lib(create.base, kind_named(source.storage.kind))
    create = replace(create, base=with_overlay_marks(base, source, facts))
    if create.grants and host.predicting and not host.ids.shared:  # a real run says so when it adds the range
        warnings += (granted_note(choose_map(SHARED, host.ids)),)
    missing += _missing_on_host(source, create.base, facts, host)
    return create, missing, (*creation_warnings(wanted), *adopted, *warnings)


def _adopted_files(wanted: Wanted, actual: Actual, facts: CreationFacts) -> list[str]:
    """A warning about the files that are in the directory already. Raises if they may be more than a preparation."""
    names, directory = sorted(actual.files - {FILE}), wanted.location.directory
    if not names or actual.record.phase == CREATING:
        return []
    if wanted.source.is_copy:
        raise ContainerError(
            f"{directory} contains files but no config, and the copy could overwrite the files; move the directory away"
        )
    remains = sorted(name for name in actual.files if name in facts.subdirectories or name.startswith(_CONTAINER_FILES))
    if remains:
        raise ContainerError(
            f"{directory} contains files but no config, and {some(remains)} may belong to another container or "
            "program; restore the config, or move the directory away"
        )
    return [f"{directory} already contains {some(names)}, which the container's removal will delete too"]


def plan_rootfs(
    wanted: Wanted, id_map: IdMap, facts: CreationFacts, host: HostFacts, pending: Collection[str]
) -> tuple[Create, list[str]]:
    """For a rebuild: the creation of only a rootfs, as a directory with these ids, and what the host lacks for that."""
    source = wanted.source._replace(storage=StorageRequest("dir"), idmap="", unprivileged=None)
    missing = [*_missing_files(source, facts), *facts.lacking]
    if facts.original:
        missing += _check_original(replace(wanted, source=source), facts.original, pending)
    saved = facts.saved or _as_saved(facts)
    if saved:
        config = without_own_includes(saved.config, saved.directory)
        base = with_ids(config.without(lambda line: line.key.startswith(_NOT_FOR_SCRATCH)), id_map)
        create = Create(source, base, Record(), "", saved._replace(files=()))
    else:
        base = id_map.written_to(_base_config(source, facts))
        create = _with_shift(Create(source, base, Record(), ""), facts, host)
    return create, [*missing, *_missing_on_host(source, base, facts, host)]


def _with_shift(create: Create, facts: CreationFacts, host: HostFacts) -> Create:
    """Where the container's own root cannot fill the rootfs, the host's root does, and the files are then shifted."""
    if IdMap.of(create.base) and not (host.uid or fills_with_map(create.source, facts)):
        return replace(create, shifts=True, shifts_from=facts.ids.image_map)
    return create


def _as_saved(facts: CreationFacts) -> Saved | None:
    """The container that is cloned. If the task has yet to create it, the default config stands in for its own."""
    if facts.original is None:
        return None
    directory, config = facts.original.location.directory, facts.original.config or facts.default_config
    files = tuple(name for name in own_files(config, directory) if name in facts.original.files)
    return Saved(
        directory,
        directory,
        config,
        facts.original.record,
        files=files,
        rootfs=config.get("lxc.rootfs.path"),
        below=facts.disks_below,
        warnings=tuple(
            f"the clone lacks {path}, where the host mounts a network file system" for path in facts.remote_below
        ),
    )


def _carried(wanted: Wanted, copying: Copying, facts: CreationFacts) -> Carried:
    carried, known = carry(copying), facts.saved or (facts.original and facts.original.config)
    if known and IdMap.of(with_edits(carried.config, raw_id_map(wanted))) != IdMap.of(carried.config):
        raise BerthError("a copy's files keep their owners, so container_config cannot set another lxc.idmap")
    return carried


def _ids_of_copy(wanted: Wanted, saved: Saved, facts: CreationFacts, host: HostFacts) -> NewIds | None:
    """None if the ids are not this plan's to choose, or the task has yet to create the source."""
    source, old = wanted.source, IdMap.of(saved.config)
    if host.uid or not (facts.saved or (facts.original and facts.original.config)):
        return None
    if raw_id_map(wanted) and source.idmap:
        raise BerthError("idmap and the lxc.idmap of container_config contradict each other; set only one")
    ids = None if raw_id_map(wanted) else arrival_ids(source, old, facts.arrival, host)
    if ids and ids.id_map != old and source.snapshot:
        was_isolated = saved.record and saved.record.isolated
        why = f"{source.clone_from} is isolated" if was_isolated else "the task or this host asks for other ids"
        raise BerthError(f"a snapshot clone would have the ids of its source, but {why}; {source.full_copy_fix}")
    return ids


def _base_config(source: Source, facts: CreationFacts) -> LxcConfig:
    config = facts.given_config or facts.default_config
    if any(is_legacy(line.key) for line in config.lines):
        raise BerthError(
            f"{source.base_config or 'default.conf'} has LXC 2 keys; translate the file with lxc-update-config"
        )
    return config


def _missing_files(source: Source, facts: CreationFacts) -> Iterator[str]:
    if source.template not in ("", "none", *facts.templates):
        yield f"the template {source.template!r} does not exist; this host has: {', '.join(facts.templates) or 'none'}"
    for path in (source.image, source.base_config):
        if path and path not in facts.existing:
            yield f"the file {path} does not exist on the host"


def _check_original(wanted: Wanted, original: Actual, pending: Collection[str]) -> list[str]:
    """Raises if the container cannot be cloned. Returns an error text if the container does not exist."""
    source, name, config = wanted.source, original.location.name, original.config
    rootfs = config.get("lxc.rootfs.path") if config else ""
    if original.location.key not in pending:
        refuse_conflicts(conflict for conflict in original.conflicts if conflict.clash == SAME)
        if config is None:
            return [f"clone_from: there is no container {name!r} in {original.location.lxc_path}"]
        if original.up or original.restart_pending:
            raise ContainerError(
                f"clone_from: {name} is running, and a copy of it would not be consistent; stop it first"
            )
        if hold_of(config):
            raise ContainerError(f"clone_from: {name} is held: {hold_of(config)}")
        if original.new or "partial" in original.files or not rootfs:
            raise ContainerError(f"clone_from: {name} is incomplete, or its config has no lxc.rootfs.path")
    differs = config and not original.new and source.unprivileged not in (None, bool(config.values("lxc.idmap")))
    if differs and not CONVERT.wanted(wanted):
        raise BerthError(
            f"a clone is privileged or not as its source is; unprivileged differs from {name}, without convert: true"
        )
    if source.snapshot and rootfs and name not in rootfs:
        raise BerthError(f"LXC cannot take a snapshot of {name}: the path of its rootfs does not hold its name")
    return []


def _missing_on_host(source: Source, base: LxcConfig, facts: CreationFacts, host: HostFacts) -> Iterator[str]:
    tool = kind_named(source.storage.kind).tool or ("rsync" if source.clone_from and not source.snapshot else "")
    if tool and tool not in facts.programs:
        yield f"the program {tool} is not installed, and this creation needs it"
    yield from obstacles(source, base, facts, host)
    if host.uid and host.cgroups.unified and not host.has_systemd:
        yield "this user has no systemd session to get a cgroup from; run: loginctl enable-linger USER"
