"""Copies a container's files as they are at one instant, and freezes it as briefly as its storage allows."""

from __future__ import annotations

import os
import shlex
import time
from contextlib import contextmanager, nullcontext
from typing import Any, ContextManager, Iterator, Mapping

from ...._host.commands import output_of
from ...._host.errors import afterwards
from ...._host.files import make_directories, remove, write_atomically
from ...._host.guardian import on_death
from ...._host.mounts import read_mounts
from ...._host.places import locate
from ...cli import SAY_ERRORS, command, lxc
from ...errors import ContainerError
from ...location import Location
from ...observe.host import Host
from ...observe.instances import find_instance
from ...observe.payload import is_frozen
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.views import TOP, view
from .workspace import Workspace


class Pause:
    """Keeps a container from writing, and counts the seconds for which that froze the container."""

    def __init__(self, location: Location, host: Host) -> None:
        self.seconds = 0.0
        self._location = location
        self._host = host

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        instance = find_instance(self._location)
        running = instance and not (instance.init and is_frozen(instance.init, self._host.hierarchies))
        with self._frozen(instance.location) if instance and running else nullcontext():
            yield
            now = find_instance(self._location)
            if now != instance or (now and not is_frozen(now.init, self._host.hierarchies)):
                raise ContainerError("something started or thawed the container while its files were copied; run again")

    @contextmanager
    def _frozen(self, location: Location) -> Iterator[None]:
        thaw = afterwards(lambda: lxc("lxc-unfreeze", location), "Thawing the container")
        began = None
        try:
            with on_death(shlex.join(command("lxc-unfreeze", location, *SAY_ERRORS))) as alive, thaw:
                lxc("lxc-freeze", location, keep_open=[alive])
                began = time.monotonic()
                yield
        finally:
            self.seconds += time.monotonic() - began if began else 0


def capture(
    layer: Storage, workspace: Workspace, copier: Copier, at_rest: ContextManager[Any], *, others: Mapping[str, Storage]
) -> tuple[str, Storage]:
    """Puts the layer into the workspace, and `others` beside it under their names. Returns the method and the copy."""
    work = workspace.path
    native = layer.snapshot(work, copier)
    trees = dict(others) if native else {"rootfs": layer, **others}
    mounts = read_mounts(os.getpid())
    device = locate(work, mounts).device if _has_reflinks(work, copier) else None
    shared = [name for name, tree in trees.items() if tree.directory and locate(tree.path, mounts).device == device]
    pairs, names = [(f"{TOP}/{name}", f"{work}/{name}") for name in trees], f"{TOP}/written"
    with view({"rootfs": layer, **others}, copier) as (inside, _top):
        workspace.check_room(sum(inside.size_of(f"{TOP}/{name}") for name in trees if name not in shared))
        marks = [_copy_live(source, target, inside, names) for source, target in pairs]
        if native:  # or the storage would flush during the pause
            inside.flush(f"{TOP}/rootfs")
        with at_rest:
            if native:
                output_of(native.argv, timeout=copier.timeout)
            for (source, target), mark in zip(pairs, marks):
                inside.catch_up(source, target, mark, names=names, live=False)
    return (native.method, native.layer) if native else ("copy", Directory(f"{work}/rootfs"))


def _copy_live(source: str, target: str, copier: Copier, names: str) -> float:
    """Copies all, and then what changed meanwhile, so that little is left for the pause. Returns the last mark."""
    make_directories(target)
    first = copier.mark(source)
    copier.draft(source, target)
    second = copier.mark(source)
    copier.catch_up(source, target, first, names=names, live=True)
    return second


def _has_reflinks(directory: str, copier: Copier) -> bool:
    """Asks from another mount, as the copy will: older kernels share no blocks between two mounts."""
    probe = f"{directory}/probe"
    write_atomically(probe, "x")
    try:
        with view({"work": Directory(directory)}, copier) as inside:
            return inside.copier.run("cp", "--reflink=always", f"{TOP}/work/probe", f"{probe}.copy").rc == 0
    finally:
        remove(probe)
        remove(f"{probe}.copy")
