"""Decides what becomes of each mount of a container that is restored or cloned: shared, filled, dropped or awaited."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_within
from ..errors import ContainerError
from ..features.mounts import MOUNTS, with_mounts
from ..hold import LACKING, held
from ..model import Refill, Saved, Wanted
from ..mount_entries import binds_by_target, join_paths
from ..plan_facts import Contents, CreationFacts, OriginalMount
from ..seeds import RESTORING


class CopiedMounts(NamedTuple):
    config: LxcConfig  # with the task's sources, so that not even an interrupted run leaves the original's
    refills: tuple[Refill, ...]
    warnings: tuple[str, ...]


class _Fate(NamedTuple):
    refill: Refill | None = None
    lacking: bool = False
    warning: str = ""


def plan_copied_mounts(wanted: Wanted, saved: Saved, carried: LxcConfig, facts: CreationFacts) -> CopiedMounts:
    given, location = MOUNTS.wanted(wanted), wanted.location
    named = {mount.target: given[mount.target] for mount in facts.mounts if mount.target in given}
    config = with_mounts(carried, location, named, facts.source_states)
    sources, fates = binds_by_target(config, location), []
    for mount in facts.mounts:
        if named.get(mount.target, True) is None:
            continue
        source, is_named = sources.get(mount.target, mount.source), mount.target in named
        if saved.is_live:
            fate = _of_clone(mount, source, saved, facts.contents, is_named=is_named)
        else:
            fate = _of_saved(mount, source, saved, wanted, facts.contents, is_named=is_named)
        fates.append((mount.target, fate))
    lacking = sorted({target for target, fate in fates if fate.lacking and target in sources})
    return CopiedMounts(
        held(config, LACKING, join_paths(lacking)) if lacking else config,
        _outermost([fate.refill for _target, fate in fates if fate.refill]),
        tuple(fate.warning for _target, fate in fates if fate.warning),
    )


def _of_clone(mount: OriginalMount, source: str, saved: Saved, contents: Contents, *, is_named: bool) -> _Fate:
    """A clone of a container copies no mount."""
    if source == mount.source:
        return _Fate() if is_named else _shared(mount, posixpath.basename(saved.directory))
    if mount.source in contents.filled and source not in contents.filled:
        return _Fate(warning=f"the mount {mount.target} gets the empty source {source}, and no copy of {mount.source}")
    return _Fate()


def _of_saved(
    mount: OriginalMount, source: str, saved: Saved, wanted: Wanted, contents: Contents, *, is_named: bool
) -> _Fate:
    kind = "snapshot" if saved.rootfs else "backup" if saved.record else "archive"
    is_same, has_other_name = source == mount.source, posixpath.basename(saved.directory) != wanted.name
    is_foreign = mount.user_is_related or (mount.user and has_other_name)
    if is_same and (mount.user_is_original or (is_foreign and not is_named)):
        if mount.is_data and not is_named:
            raise ContainerError(
                f"the container would run on the data of {mount.user}, which mounts {source}; name {mount.target} in "
                "mounts: with the same source to share the data, with another source to get a copy, or as null to "
                "drop the mount"
            )
        return _Fate() if is_named else _shared(mount, mount.user)
    if source in contents.half_restored:
        raise ContainerError(
            f"the mount source {source} has files, and {RESTORING} from a restore that was interrupted; empty the "
            f"source to have it restored, or delete {source}/{RESTORING} to use the files as they are"
        )
    refill = _held_copy(mount, source, saved)
    if source in contents.filled:
        user = f" ({mount.user} mounts it too)" if is_same and mount.user else ""
        if refill:
            return _Fate(warning=kept_files(f"{source}{user}", kind))
        unchanged = f"the {kind} does not contain the mount {mount.target}, so the files in {source}{user} are used"
        return _Fate(warning=unchanged if mount.required else "")
    if refill:
        return _Fate(refill)
    if saved.rootfs and mount.is_data and mount.source in contents.filled:
        today = f"the snapshot does not hold the mount {mount.target}, so {source} gets today's files of {mount.source}"
        return _Fate(Refill(source, None, mount.source, mount.below), warning=today)
    # The original's own source has nothing that a snapshot's clone could lack.
    return _Fate(lacking=mount.required and not (saved.rootfs and mount.user_is_original))


def kept_files(source: str, kind: str) -> str:
    return f"the mount source {source} holds files already, so the {kind}'s copy of it was not restored"


def _shared(mount: OriginalMount, other: str) -> _Fate:
    warning = (
        f"the container shares the writable mount of {mount.source} with {other}; name {mount.target} in mounts to "
        "keep, replace or remove the mount"
    )
    return _Fate(warning=warning if mount.writable else "")


def _held_copy(mount: OriginalMount, source: str, saved: Saved) -> Refill | None:
    """Where the backup or the snapshot has the mount's files, which may be within the copy of another mount."""
    if mount.source in saved.members:
        trees, path = [f"mounts/{number}" for number in range(len(saved.mounts))], saved.members[mount.source]
    else:
        trees, path = list(saved.mounts), mount.source
    path = posixpath.normpath(path)
    tree = max((tree for tree in trees if is_within(path, tree)), key=len, default="")
    return Refill(source, trees.index(tree), path[len(tree) + 1 :]) if tree else None


def _outermost(refills: list[Refill]) -> tuple[Refill, ...]:
    """Without the refills whose files another refill puts in the same place."""
    kept: list[Refill] = []
    for refill in sorted(refills, key=lambda refill: refill.source):
        if not any(_covers(outer, refill) for outer in kept):
            kept.append(refill)
    return tuple(kept)


def _covers(outer: Refill, inner: Refill) -> bool:
    below = inner.source[len(outer.source) :]
    same_files = outer.number == inner.number and f"{outer.path}{below}".strip("/") == inner.path.strip("/")
    return is_within(inner.source, outer.source) and (same_files or not below)
