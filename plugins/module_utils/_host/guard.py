"""The one check that every destructive step passes: what it deletes is what was planned, and nobody needs it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import NamedTuple, Sequence

from .errors import BerthError
from .mounts import Mount, read_mounts
from .paths import FileId, file_id, is_within, real_path


class Place(NamedTuple):
    """Where a path leads, through every symlink and bind mount."""

    path: str  # as it was named
    real: str
    device: str  # of the file system, as the mount table has it
    inner: str  # the path within that file system
    id: FileId | None  # None if nothing is there

    def holds(self, other: Place) -> bool:
        """Whether the other is this place or lies below it, under whatever name."""
        return is_within(other.real, self.real) or (other.device == self.device and is_within(other.inner, self.inner))


class Need(NamedTuple):
    """A place that must outlive the step, and what to say if it would not."""

    place: Place
    objection: str


@dataclass(frozen=True)
class Scope:
    """What a step deletes, and what it must leave."""

    doomed: tuple[Place, ...]
    kept: tuple[Need, ...] = ()
    own_mounts: frozenset[str] = frozenset()  # real paths of mount points that go with the storage

    def holds(self, place: Place) -> bool:
        return any(doomed.holds(place) for doomed in self.doomed)

    def objection(self, mounts: Sequence[Mount]) -> str:
        """Why the step must not run; empty if it may. Pure."""
        for need in self.kept:
            if self.holds(need.place):
                return need.objection
        # A removal stops at another file system, but not at a bind mount of the same one.
        for point in (mount.point for mount in mounts if mount.point not in self.own_mounts):
            if any(is_within(point, doomed.real) for doomed in self.doomed):
                return f"something is mounted on {point}, inside it; unmount that first"
        return ""


def locate(path: str, mounts: Sequence[Mount]) -> Place:
    real = real_path(path)
    # The newest mount on the way decides: it hides those that were there before it.
    mount = next((mount for mount in reversed(mounts) if is_within(real, mount.point)), None)
    if mount is None:  # in a chroot, whose root is no mount
        return Place(path, real, "", real, file_id(real))
    inner = os.path.normpath(os.path.join(mount.root, real[len(mount.point) :].lstrip("/")))
    return Place(path, real, mount.device, inner, file_id(real))


def check(scope: Scope) -> None:
    """Looks at the host again, just before the step, and raises if the plan no longer holds."""
    mounts = read_mounts(os.getpid())
    doomed = tuple(locate(place.path, mounts) for place in scope.doomed)
    for planned, found in zip(scope.doomed, doomed):
        if found.id not in (None, planned.id):
            raise BerthError(f"{planned.path} was replaced while the task ran, so it was not deleted; run again")
    kept = tuple(Need(locate(need.place.path, mounts), need.objection) for need in scope.kept)
    objection = Scope(doomed, kept, scope.own_mounts).objection(mounts)
    if objection:
        raise BerthError(objection)
