"""The rules between containers that share storage, and between a clone and its source."""

from __future__ import annotations

from typing import Collection, Iterable, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.usage import LOWER, SAME, UPPER
from ..errors import ContainerError
from ..hold import REMOVING, hold_of
from ..host_facts import HostFacts
from ..ids import IdMap
from ..model import ABSENT, FROZEN, RUNNING, Actual, Conflict, Source
from ..plan_facts import Facts
from ..record import CONFIGURING, CREATING
from ..storage.directory import Directory
from ..storage.kinds import storage_of

_REASONS = {
    SAME: "{} already runs on this container's rootfs; stop that first, or use the name that it was started with",
    LOWER: "{} runs on a snapshot of this container's rootfs, so the rootfs must not change; stop that first",
    UPPER: "{} runs on, and writes to, the rootfs that this container is a snapshot of; stop that first",
}


def refuse_conflicts(conflicts: Iterable[Conflict], pending: Collection[str] = ()) -> None:
    """Raises for a conflicting container or process that the task does not stop first."""
    for conflict in conflicts:
        if not (conflict.container and conflict.container.key in pending):
            raise ContainerError(_REASONS[conflict.clash].format(conflict.who))


def makes_overlay(clone: Source, original: LxcConfig) -> bool:
    """Whether the clone would be an overlay on the directory that its source writes to."""
    storage = storage_of(original)
    on_top = clone.storage.kind == "overlay" or isinstance(storage, Directory)
    return clone.snapshot and on_top and bool(storage.directory)


def overlay_obstacle(source: Source, host: HostFacts) -> str:
    """The message for a host that cannot mount an overlay in a user namespace."""
    fix = source.full_copy_fix
    if not host.uid:
        fix += ", or create the source with unprivileged: false" if source.is_copy else ", or set unprivileged: false"
    return f"an unprivileged container on an overlay needs at least Linux 5.11 and LXC 5.0.1; {fix}"


def refuse_unmountable_overlay(clone: Source, planned: LxcConfig, facts: Facts) -> None:
    """Checks a clone against its source's planned config, as the same task may have yet to create the source."""
    unable = facts.creation and not facts.creation.ids.mounts_overlays
    if unable and IdMap.of(planned) and makes_overlay(clone, planned):
        raise BerthError(overlay_obstacle(clone, facts.host))


def refuse_running_source(name: str, state: str) -> None:
    if state in (RUNNING, FROZEN):
        raise BerthError(
            f"a snapshot of a directory is an overlay, and {name} would keep writing to the lower layer; set "
            f"state: stopped for {name}, or create a full copy"
        )


def outdated_copy(source: Actual, copy: Actual) -> str:
    """Why the copy cannot replace its source, if so. A source runs again after a copy that was killed."""
    if source.config is None or copy.record.phase != CONFIGURING or hold_of(source.config, REMOVING):
        return ""
    old, new = source.location.name, copy.location.name
    return f"{old} may have changed since an interrupted run copied it to {new}; remove {new} to have it copied again"


def missing_copy(source: Actual, clones: Sequence[Actual], digest: str) -> str:
    """Why removing the source would leave no current copy among those that the task names, or "".

    `digest` is of the source's files now.
    """
    name = source.location.name
    if any(clone.state == ABSENT or clone.record.phase == CREATING for clone in clones):
        return ""
    copies = [clone for clone in clones if clone.record.created and clone.record.cloned_from == name]
    if any(hold_of(source.config, REMOVING) or copy.record.cloned_digest == digest != "" for copy in copies):
        return ""
    if copies:
        copy, known = copies[0].location.name, copies[0].record.cloned_digest
        return (
            f"{name} {'has' if known else 'may have'} changed since it was cloned to {copy}, and the changes would be "
            f"lost; remove {copy} to have it cloned again, or take the clone out of the task to remove {name} anyway"
        )
    taken = ", ".join(clone.location.name for clone in clones)
    return (
        f"{taken} exists already and is not known to be a copy of {name}, whose files would be lost; "
        f"choose another name for the copy, or take the clone out of the task to remove {name} without one"
    )
