"""The check before every destructive step: the paths to delete are still the planned ones, and are not in use."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import NamedTuple, Sequence

from .errors import BerthError
from .mounts import Mount, read_mounts
from .paths import is_within
from .places import Place, locate
from .usage import Use, read_uses, user_name
from .waiting import wait_until

_BUSY_TIMEOUT = 5  # seconds, for a program that has a file open briefly, or a namespace that is being torn down


class Need(NamedTuple):
    """A path that the step must not delete, and the error message if it would."""

    place: Place
    refusal: str


@dataclass(frozen=True)
class Scope:
    """The paths that a step deletes, and the paths that it must keep."""

    to_delete: tuple[Place, ...]
    kept: tuple[Need, ...] = ()
    own_mounts: frozenset[str] = frozenset()  # real paths of mount points that belong to the storage

    def holds(self, place: Place) -> bool:
        return any(deleted.holds(place) for deleted in self.to_delete)

    def refusal(self, mounts: Sequence[Mount]) -> str:
        """Why the step must not run; empty if it may. Pure."""
        for need in self.kept:
            if self.holds(need.place):
                return need.refusal
        # A removal stops at another file system, but not at a bind mount of the same file system.
        for point in (mount.point for mount in mounts if mount.point not in self.own_mounts):
            parent = next((place.real for place in self.to_delete if is_within(point, place.real)), None)
            if parent is not None:
                return f"something is mounted on {point}, inside {parent}; unmount it first"
        return ""

    def is_used_by(self, use: Use) -> bool:
        return self.holds(use.place) and (bool(use.pid) or use.place.path not in self.own_mounts)


def check(scope: Scope) -> None:
    """Reads the host again, just before the step, and raises if the plan is no longer safe."""
    mounts = read_mounts(os.getpid())
    to_delete = tuple(locate(place.path, mounts) for place in scope.to_delete)
    for planned, found in zip(scope.to_delete, to_delete):
        if found.id not in (None, planned.id):
            raise BerthError(f"{planned.path} was replaced while the task ran, so it was not deleted; run again")
    kept = tuple(Need(locate(need.place.path, mounts), need.refusal) for need in scope.kept)
    now = Scope(to_delete, kept, scope.own_mounts)
    refusal = now.refusal(mounts)
    if refusal:
        raise BerthError(refusal)
    if to_delete and not wait_until(lambda: not _uses(now), timeout=_BUSY_TIMEOUT):
        use = next(iter(_uses(now)), None)
        if use:
            raise BerthError(f"the storage is in use, so it was not deleted: {user_name(use.pid)} {use.how}")


def _uses(scope: Scope) -> list[Use]:
    return [use for use in read_uses(scope.to_delete) if scope.is_used_by(use)]
