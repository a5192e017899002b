"""Decides where the paths of the option `exclude` are in a backup."""

from __future__ import annotations

import posixpath
from typing import Iterable, Sequence

from ..._host.errors import bad_value
from ..._host.paths import is_within
from ..storage.tarballs import SavedMount


def parse_excludes(given: Iterable[str]) -> tuple[str, ...]:
    for path in given:
        if not path.startswith("/") or ".." in path.split("/") or "\0" in path:
            raise bad_value("exclude", path, "must be an absolute path in the container, without ..")
        if "*" in path or "?" in path:
            raise bad_value("exclude", path, "looks like a pattern; give plain paths, such as /var/cache")
        if not path.replace(".", "").strip("/"):
            raise bad_value("exclude", path, "would leave nothing to back up")
    return tuple(dict.fromkeys(posixpath.normpath(f"/{path.lstrip('/')}") for path in given))


def excluded_members(paths: Sequence[str], mounts: Sequence[SavedMount]) -> list[str]:
    """Each path in the rootfs, in the mounts that show it, and the mounts that are below it."""
    members = [f"rootfs{path}" for path in paths]
    for mount in (mount for mount in mounts if mount.member):
        members += [mount.member + path[len(mount.target) :] for path in paths if is_within(path, mount.target)]
        members += [mount.member] if is_excluded(mount.target, paths) else []
    # A source that is mounted a second time, elsewhere, is still that mount's data.
    return sorted(set(members) - {mount.member for mount in mounts if _is_shown_elsewhere(mount, mounts, paths)})


def is_excluded(target: str, paths: Sequence[str]) -> bool:
    return any(is_within(target, path) for path in paths)


def _is_shown_elsewhere(mount: SavedMount, mounts: Sequence[SavedMount], paths: Sequence[str]) -> bool:
    others = (other for other in mounts if other.member and not is_excluded(other.target, paths))
    return is_excluded(mount.target, paths) and any(is_within(other.member, mount.member) for other in others)
