"""Refuses to run on storage that something else runs on, and to write to the layer beneath an overlay."""

from __future__ import annotations

from typing import Collection, Iterable

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.usage import LOWER, SAME, UPPER
from ..errors import ContainerError
from ..model import FROZEN, RUNNING, Rival, Source
from ..storage.directory import Directory
from ..storage.kinds import storage_of

_OBJECTIONS = {
    SAME: "{} already runs on its rootfs; stop that first, or name the container as it was started",
    LOWER: "{} runs on a snapshot of its rootfs, which must not change beneath it; stop that first",
    UPPER: "{} runs on the rootfs that this is a snapshot of, and writes to it; stop that first",
}


def refuse_rivals(rivals: Iterable[Rival], pending: Collection[str] = ()) -> None:
    """Raises if something is in the way that the task does not stop first."""
    for rival in rivals:
        if not (rival.container and rival.container.key in pending):
            raise ContainerError(_OBJECTIONS[rival.clash].format(rival.who))


def makes_overlay(clone: Source, original: LxcConfig) -> bool:
    """Whether the clone would lie on top of the directory that its source writes to."""
    storage = storage_of(original)
    on_top = clone.storage.kind == "overlay" or isinstance(storage, Directory)
    return clone.snapshot and on_top and bool(storage.directory)


def refuse_running_source(name: str, state: str) -> None:
    if state in (RUNNING, FROZEN):
        raise BerthError(
            f"a snapshot of a directory is an overlay, and {name} would go on writing beneath it; "
            f"give {name} state: stopped, or make a full copy"
        )
