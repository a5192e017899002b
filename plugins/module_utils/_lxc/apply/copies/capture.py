"""Copies a container's files as they are at one instant, and freezes it as briefly as its storage allows."""

from __future__ import annotations

import os
import shlex
import time
from contextlib import contextmanager, nullcontext
from typing import Any, ContextManager, Iterator, Mapping, Sequence

from ...._host.commands import output_of
from ...._host.errors import afterwards
from ...._host.files import remove, write_atomically
from ...._host.guardian import on_death
from ...._host.mounts import Mount, mount_of, read_mounts
from ...._host.paths import is_directory, is_link, is_within, real_path
from ...._host.places import locate
from ...._host.waiting import wait_until
from ...cli import SAY_ERRORS, command, lxc
from ...errors import ContainerError
from ...location import Instance, Location
from ...observe.host import Host
from ...observe.instances import find_instance
from ...observe.payload import is_frozen
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.ledger import Ledger
from ...storage.mirror import Mirror
from ...storage.patterns import find_excluded
from ...storage.views import TOP, view
from .freeze_budget import MAX_FREEZE, FreezeBudget
from .kept import KeptCopy
from .workspace import Workspace

# These set a file's change time from the host's clock, at every change. A file server has a clock of its own.
_WITH_HOST_TIMES = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs")


class Pause:
    """Keeps a container from writing, and counts the seconds for which that froze the container."""

    def __init__(self, location: Location, host: Host, max_freeze: float = MAX_FREEZE) -> None:
        self.seconds = 0.0
        self.budget = FreezeBudget(max_freeze)
        self._location = location
        self._host = host

    @property
    def warnings(self) -> list[str]:
        return self.budget.warnings(self.seconds)

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        instance = find_instance(self._location)
        running = instance and not (instance.init and is_frozen(instance.init, self._host.hierarchies))
        with self._frozen(instance) if instance and running else nullcontext():
            yield
            now = find_instance(self._location)
            # A process that is attached to a frozen container makes it count as thawed for a moment.
            if now != instance or (now and not self._wait_until_frozen(now.init, timeout=1)):
                raise ContainerError("something started or thawed the container while its files were copied; run again")

    def _wait_until_frozen(self, init: int, *, timeout: float) -> bool:
        return wait_until(lambda: is_frozen(init, self._host.hierarchies), timeout=timeout)

    @contextmanager
    def _frozen(self, instance: Instance) -> Iterator[None]:
        location = instance.location
        thaw = afterwards(lambda: lxc("lxc-unfreeze", location), "Thawing the container")
        began = None
        try:
            with on_death(shlex.join(command("lxc-unfreeze", location, *SAY_ERRORS))) as alive, thaw:
                lxc("lxc-freeze", location, keep_open=[alive])
                began = time.monotonic()
                if not self._wait_until_frozen(instance.init, timeout=30):
                    raise ContainerError("the container did not freeze within 30 s; a process may hang in I/O")
                yield
        finally:
            self.seconds += time.monotonic() - began if began else 0


def capture(
    layer: Storage,
    workspace: Workspace,
    copier: Copier,
    at_rest: ContextManager[Any],
    *,
    others: Mapping[str, Storage],
    budget: FreezeBudget | None = None,
    excluded: Sequence[str] = (),
    kept: KeptCopy | None = None,
) -> tuple[str, Storage]:
    """Puts the layer into the workspace, and `others` beside it under their names. Returns the method and the copy.

    `excluded` has paths that begin with such a name, or with rootfs. What is copied file by file goes to `kept`, if
    that is given, and only a snapshot of the storage's own to the workspace.
    """
    work, scratch, budget = workspace.path, f"{workspace.path}/passes", budget or FreezeBudget()
    copies = kept.path if kept else work
    native = layer.snapshot(work, copier)
    trees = dict(others) if native else {"rootfs": layer, **others}
    mounts, room = read_mounts(os.getpid()), workspace.room()
    sharing = locate(work, mounts).device if _has_reflinks(work, copier) else None
    updating = kept.updated(trees) if kept else nullcontext(None)
    with updating as ledger, view({"rootfs": layer, **others}, copier) as (inside, top):
        unshared = (f"{TOP}/{name}/{path}" for name, tree in trees.items() for path in _unshared(tree, sharing, mounts))
        if not (ledger and ledger.is_resumed):  # the watch on the disk stops a copy that outgrows it
            patterns = [each.pattern(TOP) for each in find_excluded(top, excluded, [])]
            room.check(sum(inside.size_of(path, patterns) for path in unshared))
        mirrors = {
            name: Mirror(
                f"{top}/{name}",
                f"{copies}/{name}",
                f"{scratch}/{name}",
                room,
                label=tree.directory,
                has_host_times=_has_host_times(tree, mounts),
                excluded=_within(name, excluded, top),
                ledger=ledger,
            )
            for name, tree in trees.items()
        }
        durations: list[float] = []
        while mirrors and budget.needs_another_pass(durations):
            durations.append(_live_pass(trees, mirrors, inside, ledger))
        if native:  # or the storage would flush during the pause
            inside.flush(f"{TOP}/rootfs")
        with at_rest:
            if native:
                output_of(native.argv, timeout=copier.timeout)
            budget.costs = [cost for mirror in mirrors.values() for cost in mirror.update(time.time(), copier.timeout)]
    copier.must("rm", "-rf", "--one-file-system", "--", scratch, purpose="delete outdated copies")
    return (native.method, native.layer) if native else ("copy", Directory(f"{copies}/rootfs"))


def _within(tree: str, excluded: Sequence[str], top: str) -> list[str]:
    """The excluded paths of one tree, relative to the tree. A symlink stays, as it does in a stopped container."""
    own = (path for path in excluded if is_within(path, tree) and not is_link(f"{top}/{path}"))
    return [path[len(tree) + 1 :] for path in own]


def _live_pass(
    trees: Mapping[str, Storage], mirrors: Mapping[str, Mirror], copier: Copier, ledger: Ledger | None
) -> float:
    """Returns the seconds that the same work would take during the freeze."""
    mark = min(copier.mark(f"{TOP}/{name}/{path}") for name, tree in trees.items() for path in ("", *tree.below))
    if ledger:
        ledger.settled_before = mark
    began = time.monotonic()
    for mirror in mirrors.values():
        mirror.update(mark, copier.timeout)
    seconds = time.monotonic() - began
    for mirror in mirrors.values():
        mirror.tidy(copier)
    return seconds


def _unshared(tree: Storage, sharing: str | None, mounts: Sequence[Mount]) -> list[str]:
    """The outermost parts of a tree whose copy takes room. Copies from the device `sharing` share their blocks."""
    if not tree.directory or locate(tree.directory, mounts).device != sharing:
        return [""]
    parts = [path for path in tree.below if locate(f"{tree.directory}/{path}", mounts).device != sharing]
    outermost = (path for path in parts if not any(path.startswith(f"{other}/") for other in parts))
    return [path for path in outermost if is_directory(f"{tree.directory}/{path}")]


def _has_host_times(tree: Storage, mounts: Sequence[Mount]) -> bool:
    disks = (mount_of(real_path(path), mounts) for path in tree.grows_in)
    return all(disk is not None and disk.file_system in _WITH_HOST_TIMES for disk in disks)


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
