"""Refuses to run on storage that something else runs on, and to write to the layer beneath an overlay."""

from __future__ import annotations

from typing import Collection, Iterable

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.usage import LOWER, SAME, UPPER
from ..errors import ContainerError
from ..model import FROZEN, RUNNING, Conflict, Source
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


def refuse_running_source(name: str, state: str) -> None:
    if state in (RUNNING, FROZEN):
        raise BerthError(
            f"a snapshot of a directory is an overlay, and {name} would keep writing to the lower layer; set "
            f"state: stopped for {name}, or create a full copy"
        )
