"""Takes a container's files as they are at one instant, and pauses it as briefly as its storage allows."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager
from typing import Any, ContextManager, Iterator, Mapping, NamedTuple

from ...._host.commands import output_of, run, which
from ...._host.files import make_directories, remove, write_atomically
from ...._host.mounts import read_mounts
from ...._host.paths import encode, file_id
from ...._host.places import locate
from ...errors import ContainerError
from ...location import Location
from ...observe.host import Host
from ...observe.instances import find_instance
from ...observe.payload import is_frozen
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.views import TOP, view
from ...storage.volumes import Lvm
from ..recovery import frozen
from .workspace import SUBVOLUME_INODE, check_room, size_of

# Others cannot be mounted beside their snapshot, which has the same UUID.
_SNAPSHOT_FILE_SYSTEMS = ("ext2", "ext3", "ext4")


class Pause:
    """Keeps a container from writing, and counts the time for which that froze it."""

    def __init__(self, location: Location, host: Host) -> None:
        self.seconds = 0.0
        self._location = location
        self._host = host

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        instance = find_instance(self._location)
        if instance and not (instance.init and is_frozen(instance.init, self._host.hierarchies)):
            with self._frozen(instance.location):
                yield
                self._check(instance)
        else:
            yield
            self._check(instance)

    def _check(self, before: object) -> None:
        now = find_instance(self._location)
        if now != before or (now and not is_frozen(now.init, self._host.hierarchies)):
            raise ContainerError("something started or thawed it while its files were copied; run again")

    @contextmanager
    def _frozen(self, location: Location) -> Iterator[None]:
        began = None
        try:
            with frozen(location):
                began = time.monotonic()
                yield
        finally:
            self.seconds += time.monotonic() - began if began else 0


class _Native(NamedTuple):
    """A snapshot that the storage takes itself."""

    method: str
    argv: tuple[str, ...]
    layer: Storage


def capture(
    layer: Storage,
    folder: str,
    copier: Copier,
    at_rest: ContextManager[Any],
    *,
    others: Mapping[str, Storage],
    cure: str = "free some",
) -> tuple[str, Storage]:
    """Puts the layer into a workspace, and `others` beside it under their names. Returns the method and the copy."""
    native = _logical_volume(layer) if isinstance(layer, Lvm) else _subvolume(layer, folder, copier)
    trees = dict(others) if native else {"rootfs": layer, **others}
    mounts = read_mounts(os.getpid())
    device = locate(folder, mounts).device if _has_reflinks(folder, copier) else None
    shared = [name for name, tree in trees.items() if tree.directory and locate(tree.path, mounts).device == device]
    pairs, names = [(f"{TOP}/{name}", f"{folder}/{name}") for name in trees], f"{TOP}/written"
    with view({"rootfs": layer, **others}, copier) as (inside, _top):
        check_room(sum(size_of(f"{TOP}/{name}", inside) for name in trees if name not in shared), folder, cure=cure)
        marks = [_copy_live(source, target, inside, names) for source, target in pairs]
        if native and isinstance(native.layer, Lvm):  # first, so that a killed run's volume is found
            os.symlink(encode(native.layer.path), encode(f"{folder}/volume"))
        if native:  # or the storage does that during the pause
            inside.flush(f"{TOP}/rootfs")
        with at_rest:
            if native:
                output_of(native.argv, timeout=copier.timeout)
            for (source, target), mark in zip(pairs, marks):
                inside.catch_up(source, target, mark, names=names, live=False)
    return (native.method, native.layer) if native else ("copy", Directory(f"{folder}/rootfs"))


def _copy_live(source: str, target: str, copier: Copier, names: str) -> float:
    """Copies all, and then what changed meanwhile, so that little is left for the pause. Returns the last mark."""
    make_directories(target)
    first = copier.mark(source)
    copier.draft(source, target)
    second = copier.mark(source)
    copier.catch_up(source, target, first, names=names, live=True)
    return second


def _has_reflinks(folder: str, copier: Copier) -> bool:
    """Asks from another mount, as the copy will: older kernels share no blocks between two."""
    probe = f"{folder}/probe"
    write_atomically(probe, "x")
    try:
        with view({"work": Directory(folder)}, copier) as inside:
            return inside.copier.run("cp", "--reflink=always", f"{TOP}/work/probe", f"{probe}.copy").rc == 0
    finally:
        remove(probe)
        remove(f"{probe}.copy")


def _subvolume(layer: Storage, folder: str, copier: Copier) -> _Native | None:
    own, mounts = file_id(layer.directory), read_mounts(os.getpid())
    if not (own and own.inode == SUBVOLUME_INODE and which("btrfs")):
        return None
    device = locate(layer.directory, mounts).device
    on_btrfs = any(mount.device == device and mount.file_system == "btrfs" for mount in mounts)
    if not on_btrfs or locate(folder, mounts).device != device:
        return None
    # A snapshot leaves out the subvolumes within it.
    nested = ("-mindepth", "1", "-inum", str(SUBVOLUME_INODE), "-print", "-quit")
    if copier.run("find", f"{layer.directory}/", *nested).stdout:
        return None
    target = f"{folder}/rootfs"
    return _Native("btrfs", ("btrfs", "subvolume", "snapshot", "-r", layer.directory, target), Directory(target))


def _logical_volume(layer: Lvm) -> _Native | None:
    columns = ("--noheadings", "--nosuffix", "--units=b", "--options=vg_name,vg_free,lv_size,lv_attr")
    found = run(["lvs", *columns, layer.path]).stdout.split() if which("lvs") else []
    file_system = run(["blkid", "--probe", "--output=value", "--match-tag=TYPE", layer.path]).stdout.strip()
    if len(found) != 4 or file_system not in _SNAPSHOT_FILE_SYSTEMS:
        return None
    group, free, size, kind = found[0], int(found[1]), int(found[2]), found[3][0]
    # A thick snapshot dies when it is full, so it gets room for every block and for their table.
    megabytes = (size + size // 100) // 2**20 + 8
    if kind == "V":
        room = "--setactivationskip=n"
    elif kind in "-o" and free >= (megabytes + 32) * 2**20:
        room = f"--size={megabytes}m"
    else:
        return None
    name = f"berth-{os.urandom(6).hex()}"
    argv = ("lvcreate", "--snapshot", "--permission=r", f"--name={name}", room, layer.path)
    return _Native("lvm", argv, Lvm(f"/dev/{group}/{name}"))
