"""Plans the deletion of a container, and refuses a deletion that would delete anything else."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterator, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.guard import Need, Scope
from ..._host.paths import is_within
from ..._host.places import Place
from ..errors import ContainerError
from ..features.ephemeral import is_ephemeral
from ..features.registry import FEATURES
from ..hold import REMOVING, held
from ..model import ABSENT, SNAPSHOTS_DIRECTORY, Actual, Settings, Wanted
from ..mount_entries import all_mounts, bound_sources
from ..plan_facts import Facts, RemovalFacts
from ..record import FILE
from ..relocation import own_files
from ..steps import Configure, Copy, Destroy, Discard, Plan
from ..storage.kinds import storage_of
from .builder import StepBuilder
from .settings import readable_config
from .sharing import missing_copy, outdated_copy

_EMPTY = LxcConfig.parse("")


def plan_removal(
    wanted: Wanted,
    actual: Actual,
    others: Facts,
    facts: RemovalFacts,
    pending: Collection[str],
    copies: Sequence[Wanted],
    *,
    clone_due: bool,
) -> Plan:
    if actual.state == ABSENT:
        if clone_due and wanted.clone:
            raise BerthError(f"the container does not exist, so it cannot be cloned to {wanted.clone.name}")
        return _plan_leftovers(actual, facts)
    config = readable_config(wanted, actual)
    for feature in FEATURES:
        feature.check_removal(wanted, actual)
    problem = others.clone and (
        outdated_copy(actual, others.clone[0]) or missing_copy(actual, [others.clone[0]], facts.digest)
    )
    if problem:
        raise ContainerError(problem)
    if facts.being_created:
        raise ContainerError("lxc-create is still creating the container; wait for it to finish")
    ephemeral = is_ephemeral(config) and actual.up
    if ephemeral:
        plan_ephemeral_stop(actual, facts, pending)
    scope = _scope(actual, config, facts, pending)
    # A running container may write more as it shuts down.
    digest = facts.digest if actual.up and not (ephemeral or clone_due or copies) else ""
    destroy = Destroy(scope, *_for_lxc(actual, config, facts), old_states=facts.old_states or (), digest=digest)
    if ephemeral and (clone_due or copies):
        raise ContainerError("the container is ephemeral, and the stop that a clone needs would delete it")
    _refuse_shared_files(actual, config, facts, [*copies, *([wanted.clone] if clone_due and wanted.clone else [])])

    settings = Settings(config, actual.unit, actual.record)
    builder = StepBuilder(wanted, config, actual.state)
    if actual.config and config.lines != actual.config.lines:
        builder.add(Configure(settings.with_config(actual.config), settings))
    if ephemeral:  # the stop deletes it
        builder.archive(others)
    if actual.up or actual.restart_pending:
        builder.stop(pause=not ephemeral and bool(wanted.archive or clone_due or copies or digest))
    if not ephemeral:
        builder.archive(others)
    if clone_due:
        builder.clone(resumes=True)
    if copies and destroy.config:  # from here on only the copies are complete, which a later run must know
        destroy = replace(destroy, config=held(destroy.config, REMOVING))
    builder.add(*map(Copy, copies), destroy)
    warnings = tuple(_warnings(wanted, actual, config, facts, clone_due=clone_due))
    return Plan(tuple(builder.steps), settings=settings, warnings=warnings, deletes=destroy.scope.to_delete)


def _warnings(
    wanted: Wanted, actual: Actual, config: LxcConfig, facts: RemovalFacts, *, clone_due: bool
) -> Iterator[str]:
    if spared := _spared_storage(actual, config, facts):
        yield f"the rootfs {spared} is kept, because it may have existed before the container"
    if left := _mounted_data(config, facts):
        yield f"the files of the container's mounts are kept, in {', '.join(left)}"
    if wanted.clone and not clone_due:
        yield f"the container is removed without a new copy, because {wanted.clone.name} exists already"


def plan_ephemeral_stop(actual: Actual, facts: RemovalFacts, pending: Collection[str]) -> tuple[Place, ...]:
    """What LXC deletes when this ephemeral container stops. Raises as a removal would."""
    config = actual.config or _EMPTY
    spared = _spared_storage(actual, config, facts)
    if spared:
        raise ContainerError(
            f"the container is ephemeral, so LXC would delete {spared} when the container stops; stop it by hand"
        )
    return _scope(actual, config, facts, pending).to_delete


def plan_discard(actual: Actual, facts: RemovalFacts, pending: Collection[str] = ()) -> Discard:
    """Deletes a container whose record proves that its creation never finished."""
    config = actual.config or _EMPTY
    return Discard(_scope(actual, config, facts, pending), *_for_lxc(actual, config, facts), actual.record.storage)


def _refuse_shared_files(actual: Actual, config: LxcConfig, facts: RemovalFacts, copies: Sequence[Wanted]) -> None:
    """Raises if a clone's config would name a file that goes with its source."""
    if not any(copy.source.clone_from == actual.location.name for copy in copies):
        return
    # A clone gets the files that the config names in the directory, but only under the spelling that the task uses.
    names = own_files(config, facts.directory.real) if facts.directory.real != actual.location.directory else []
    if names:
        raise ContainerError(
            f"the clone would need {facts.directory.real}/{names[0]}, which would be deleted with its source; "
            f"set lxc_path to {actual.location.real_lxc_path}"
        )


def _mounted_data(config: LxcConfig, facts: RemovalFacts) -> list[str]:
    """The sources that the container could write to, and that exist."""
    writable = {mount.source for mount in all_mounts(config) if "ro" not in mount.options}
    read_only = {mount.source for mount in all_mounts(config)} - writable
    sources = (path for path in dict.fromkeys(bound_sources(config)) if path not in read_only and facts.places[path].id)
    return [path for path in sources if not any(is_within(path, top) for top in ("/dev", "/proc", "/sys"))]


def _plan_leftovers(actual: Actual, facts: RemovalFacts) -> Plan:
    """Removes the unit and the record of a container that has no config, and keeps all other files."""
    foreign = bool(actual.files - {FILE})
    warnings = (f"{actual.location.directory} contains no config, so it was left unchanged",) if foreign else ()
    if not (actual.unit.text or actual.files == {FILE}):
        return Plan(warnings=warnings)
    return Plan((Destroy(Scope(() if foreign else (facts.directory,))),), warnings=warnings)


def _scope(actual: Actual, config: LxcConfig, facts: RemovalFacts, pending: Collection[str]) -> Scope:
    """What the deletion removes and what it must keep. Raises if the two conflict."""
    clones = [clone.name for clone in facts.clones if clone.key not in pending]
    if clones:
        raise ContainerError(
            f"the snapshot clones {', '.join(clones)} depend on the container; remove the clones first"
        )
    if SNAPSHOTS_DIRECTORY in actual.files and (facts.old_states is None or (is_ephemeral(config) and actual.up)):
        raise ContainerError(
            "the container has snapshots; remove them first with lxc_snapshot, state: absent and name: '*'"
        )
    if facts.has_snapshots:
        raise ContainerError("the container has snapshots; remove them first with lxc-snapshot -d")
    storage = storage_of(config)
    if facts.nested_volumes and not _spared_storage(actual, config, facts):
        raise ContainerError(
            f"the dataset {facts.nested_volumes[0]} is inside the container's dataset and would be deleted; "
            "move it away with zfs rename, or destroy it first"
        )
    owned = {
        "" if _spared_storage(actual, config, facts) else storage.owns,
        actual.record.storage if actual.new else "",
    }
    kept = [
        Need(
            facts.places[path],
            f"the mount source {path} is inside the container's storage and would be deleted; move it away first",
        )
        for path in bound_sources(config)
        if facts.places[path].id
    ]
    kept += [
        Need(
            user.place,
            f"the container {user.location.name} uses {user.place.real}, which would be deleted too",
        )
        for user in facts.users
        if user.location.key not in pending
    ]
    roots = [actual.location.file("rootfs")] if storage.mounted_on_host else []
    scope = Scope(
        to_delete=(facts.directory, *(facts.places[path] for path in sorted(owned) if path in facts.places)),
        kept=tuple(kept),
        own_mounts=frozenset(facts.places[path].real for path in roots if path in facts.places),
    )
    objection = scope.refusal(facts.mounts)
    if objection:
        raise ContainerError(objection)
    for user in facts.live_users:
        if scope.is_used_by(user.use) and not (user.container and user.container.key in pending):
            raise ContainerError(f"the container's storage is in use, so it was not deleted: {user.who} {user.use.how}")
    return scope


def _for_lxc(actual: Actual, config: LxcConfig, facts: RemovalFacts) -> tuple[LxcConfig | None, bool]:
    """The config that makes lxc-destroy delete only the right storage, and whether other files are kept."""
    if not config.get("lxc.rootfs.path"):
        return None, False
    keeps_files = config.get("lxc.rootfs.managed") == "0" and _in_directory(storage_of(config).owns, facts)
    # lxc-destroy leaves an ephemeral container to a monitor that no longer runs.
    safe = config.replace("lxc.ephemeral", ())
    return safe.assign("lxc.rootfs.managed", ["0"]) if _spared_storage(actual, config, facts) else safe, keeps_files


def _spared_storage(actual: Actual, config: LxcConfig, facts: RemovalFacts) -> str:
    """Storage outside the container's directory that may have existed before the container."""
    storage = storage_of(config)
    path = storage.owns
    if not path or _in_directory(path, facts):
        return ""
    # A symlink in its place leads to a directory that the collection did not create.
    replaced = facts.rootfs_is_link and not storage.is_volume
    return "" if storage.was_created_for(actual.location.name, actual.record.storage) and not replaced else path


def _in_directory(path: str, facts: RemovalFacts) -> bool:
    return path in facts.places and is_within(facts.places[path].real, facts.directory.real)
