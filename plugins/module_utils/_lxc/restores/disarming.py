"""Makes a container's files harmless on the host, outside the container's rootfs."""

from __future__ import annotations

import os
import posixpath
import stat
from typing import Iterator

from ..._host.files import list_directory, remove
from ..._host.paths import encode, read_link

_CAPABILITIES = "security.capability"
_SET_ID = stat.S_ISUID | stat.S_ISGID


def disarm(top: str, directory: str = "/") -> Iterator[tuple[str, str]]:
    """Yields each path that was changed, and how. `top` stands for the container's root, and only root can enter it."""
    for name in list_directory(top + directory):
        path = posixpath.join(directory, name)
        if stat.S_ISDIR((found := os.lstat(encode(top + path))).st_mode):
            yield from disarm(top, path)
        elif change := _disarm_file(top, path, found):
            yield path, change


def confined_link(path: str, target: str) -> str:
    """A target that leads to the same path of the container, wherever the container's root is on the host.

    The result has `..` only at its start, and never more than lead to the root, so no chain of such links leads out.
    """
    directory = posixpath.dirname(path)
    return posixpath.relpath("/" + posixpath.normpath(posixpath.join(directory, target)).lstrip("/"), directory)


def _disarm_file(top: str, path: str, found: os.stat_result) -> str:
    file = encode(top + path)
    if stat.S_ISCHR(found.st_mode) or stat.S_ISBLK(found.st_mode):
        remove(top + path)
        return "a device node, left out"
    if stat.S_ISLNK(found.st_mode):
        target = read_link(top + path)
        if (confined := confined_link(path, target)) == target:
            return ""
        remove(top + path)
        os.symlink(encode(confined), file)
        os.lchown(file, found.st_uid, found.st_gid)
        return f"a symlink to {target}, changed to {confined}"
    changes = []
    if found.st_mode & _SET_ID:
        os.chmod(file, stat.S_IMODE(found.st_mode) & ~_SET_ID)
        changes.append(f"mode {stat.S_IMODE(found.st_mode):o}")
    if _CAPABILITIES in os.listxattr(file):
        os.removexattr(file, _CAPABILITIES)
        changes.append("file capabilities")
    return f"had {' and '.join(changes)}, restored without the privileges" if changes else ""
