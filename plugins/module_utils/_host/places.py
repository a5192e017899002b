"""Where paths lead, so that one directory is known under all its names."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Generic, Iterable, NamedTuple, Sequence, TypeVar

from .mounts import Mount
from .paths import FileId, file_id, is_within, real_path

T = TypeVar("T")


class Place(NamedTuple):
    """Where a path leads, through every symlink and bind mount."""

    path: str  # as it was named
    real: str  # empty for what only another mount namespace has a name for
    device: str  # of the file system, as the mount table has it
    inner: str  # the path within that file system
    id: FileId | None  # None if nothing is there

    def holds(self, other: Place) -> bool:
        """Whether the other is this place or lies below it, under whatever name."""
        return is_within(other.real, self.real) or (other.device == self.device and is_within(other.inner, self.inner))


class PlaceIndex(Generic[T]):
    """Things filed under every directory above their places, so that a look-up reads no other."""

    def __init__(self, things: Iterable[tuple[Place, T]]) -> None:
        self._below: dict[tuple[str, str], list[T]] = defaultdict(list)
        for place, thing in things:
            for device, path in (("", place.real), (place.device, place.inner)):
                parts = path.rstrip("/").split("/") if path else []
                for end in range(1, len(parts) + 1):
                    self._below[device, "/".join(parts[:end]) or "/"].append(thing)

    def within(self, places: Iterable[Place]) -> list[T]:
        """The things whose places these hold."""
        keys = (key for place in places for key in (("", place.real), (place.device, place.inner)))
        return list(dict.fromkeys(thing for key in keys for thing in self._below.get(key, ())))


def locate(path: str, mounts: Sequence[Mount]) -> Place:
    real = real_path(path)
    return Place(path, real, *on_device(real, mounts), file_id(real))


def on_device(real: str, mounts: Sequence[Mount]) -> tuple[str, str]:
    """The device of a path that has no symlink in it, and its path within that file system."""
    # The newest mount on the way decides: it hides those that were there before it.
    mount = next((mount for mount in reversed(mounts) if is_within(real, mount.point)), None)
    if mount is None:  # in a chroot, whose root is no mount
        return "", real
    return mount.device, os.path.normpath(os.path.join(mount.root, real[len(mount.point) :].lstrip("/")))
