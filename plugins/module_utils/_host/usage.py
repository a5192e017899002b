"""Asks the kernel which files live processes and mounts use, in every mount namespace."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache
from typing import Iterator, NamedTuple, Sequence

from .files import read_text
from .mounts import Mount, read_mounts, unescape
from .paths import FileId, file_id, is_within, read_link
from .places import Place, locate, on_device
from .processes import all_pids, process

SAME, LOWER, UPPER = "same", "lower", "upper"


class Use(NamedTuple):
    pid: int  # 0 for a mount of the host
    place: Place
    how: str  # the rest of a message that begins with `user_name`


class Layers(NamedTuple):
    """The directories, images or devices that make up a root file system."""

    written: frozenset[FileId] = frozenset()
    read: frozenset[FileId] = frozenset()  # read-only layers, which must not change

    def conflict(self, other: Layers) -> str:
        """What this root is to `other` (SAME, LOWER or UPPER) if the two cannot run at once; otherwise empty."""
        if self.written & other.written:
            return SAME
        return LOWER if self.written & other.read else UPPER if self.read & other.written else ""


def read_uses(near: Sequence[Place] = ()) -> list[Use]:
    """Every mount and every open file. With `near`, skips the files of processes that cannot reach those paths."""
    own = read_mounts(os.getpid())
    uses = [use for mount in own for use in _mount_uses(0, mount, own)]
    inherited = {(mount.device, mount.root, mount.point) for mount in own}
    tables = {_link(os.getpid(), "ns/mnt"): own}
    for pid in all_pids():
        namespace = _link(pid, "ns/mnt")
        if not namespace or pid == os.getpid():
            continue
        if not tables.get(namespace):
            mounts = read_mounts(pid)
            added = (mount for mount in mounts if (mount.device, mount.root, mount.point) not in inherited)
            uses += [use for mount in added for use in _mount_uses(pid, mount, own)]
            tables[namespace] = mounts
        if not near or any(_exposes(mount, place) for mount in tables[namespace] for place in near):
            uses += _open_files(pid, tables[namespace])
    return uses


def read_roots() -> dict[int, Layers]:
    """Each root file system that processes run on, except the host's, keyed by the pid of its first process."""
    seen, roots = {file_id("/")}, {}
    for pid in all_pids():
        with suppress(OSError):  # the process has exited, or access is denied
            root = file_id(f"/proc/{pid}/root")
            if root and root not in seen:
                seen.add(root)
                roots[pid] = _layers(root, _root_mount(pid, root))
    return roots


def ids_of(paths: Sequence[str]) -> frozenset[FileId]:
    """The file ids of the paths that exist and are accessible."""
    ids = set()
    for path in paths:
        with suppress(OSError):
            ids.add(file_id(path))
    return frozenset(filter(None, ids))


def user_name(pid: int) -> str:
    found = process(pid) if pid else None
    return f"process {pid} ({found.name})" if found else f"process {pid}" if pid else "the host"


def _layers(root: FileId, mount: Mount | None) -> Layers:
    if mount is None:  # a chroot
        return Layers(frozenset([root]))
    own, lower = ids_of(_written_through(mount)) | {root}, ids_of(_overlay(mount, "lowerdir"))
    return Layers(read=own | lower) if "ro" in mount.options else Layers(own, lower)


@lru_cache(maxsize=None)
def _root_mount(pid: int, _root: FileId) -> Mount | None:
    return next((mount for mount in reversed(read_mounts(pid)) if mount.point == "/"), None)


def _mount_uses(pid: int, mount: Mount, own: Sequence[Mount]) -> Iterator[Use]:
    how = "runs on it" if pid and mount.point == "/" else f"has it mounted on {mount.point}"
    if not mount.root.endswith("//deleted"):
        yield Use(pid, Place(mount.point, "", mount.device, mount.root, None), how)
    for path in (*_written_through(mount), *_overlay(mount, "lowerdir")):
        with suppress(OSError):
            yield Use(pid, locate(path, own), how)


def _written_through(mount: Mount) -> list[str]:
    """What a mount writes to besides its own tree: an overlay's upper layer, a device, a loop device's file."""
    if not mount.source.startswith("/dev/"):
        return _overlay(mount, "upperdir")
    image = read_text(f"/sys/dev/block/{mount.device}/loop/backing_file") or ""
    return [mount.source, *image.splitlines()]


def _overlay(mount: Mount, option: str) -> list[str]:
    values = (each.partition("=")[2] for each in mount.options if each.startswith(option))
    return [unescape(path) for value in values for path in value.split(":") if path.startswith("/")]


def _exposes(mount: Mount, place: Place) -> bool:
    return mount.device == place.device and is_within(place.inner, mount.root)


def _open_files(pid: int, mounts: Sequence[Mount]) -> Iterator[Use]:
    names = ["cwd", "root", "exe"]
    with suppress(OSError):
        names += [f"fd/{fd}" for fd in os.listdir(f"/proc/{pid}/fd")]
    for path in {_link(pid, name) for name in names}:
        if path.startswith("/") and not path.endswith(" (deleted)"):
            yield Use(pid, Place(path, "", *on_device(path, mounts), None), f"has {path} open")


def _link(pid: int, name: str) -> str:
    try:
        return read_link(f"/proc/{pid}/{name}")
    except OSError:  # the process has exited, or access is denied
        return ""
