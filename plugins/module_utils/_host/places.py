"""Resolves paths, so that a directory is recognized under all its names."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Generic, Iterable, NamedTuple, Sequence, TypeVar

from .mounts import Mount, mount_of
from .paths import FileId, file_id, is_within, real_path

T = TypeVar("T")


class Place(NamedTuple):
    """A path, resolved through every symlink and bind mount."""

    path: str  # as given
    real: str  # empty if the path exists only in another mount namespace
    device: str  # of the file system, as in the mount table
    inner: str  # the path within that file system
    id: FileId | None  # None if the path does not exist

    def holds(self, other: Place) -> bool:
        """Whether `other` is this path or is below it, under any name."""
        return is_within(other.real, self.real) or (other.device == self.device and is_within(other.inner, self.inner))


class PlaceIndex(Generic[T]):
    """Indexes items under every ancestor of their paths, so that a lookup needs no scan."""

    def __init__(self, items: Iterable[tuple[Place, T]]) -> None:
        self._below: dict[tuple[str, str], list[T]] = defaultdict(list)
        for place, item in items:
            for device, path in (("", place.real), (place.device, place.inner)):
                parts = path.rstrip("/").split("/") if path else []
                for end in range(1, len(parts) + 1):
                    self._below[device, "/".join(parts[:end]) or "/"].append(item)

    def within(self, places: Iterable[Place]) -> list[T]:
        """The items at or below any of `places`."""
        keys = (key for place in places for key in (("", place.real), (place.device, place.inner)))
        return list(dict.fromkeys(item for key in keys for item in self._below.get(key, ())))


def locate(path: str, mounts: Sequence[Mount]) -> Place:
    real = real_path(path)
    return Place(path, real, *on_device(real, mounts), file_id(real))


def on_device(real: str, mounts: Sequence[Mount]) -> tuple[str, str]:
    """The device of a path that has no symlink in it, and its path within that file system."""
    mount = mount_of(real, mounts)
    if mount is None:
        return "", real
    return mount.device, os.path.normpath(os.path.join(mount.root, real[len(mount.point) :].lstrip("/")))
