"""Finds the original cgroup of a process that liblxc moved into a monitor cgroup, and moves the process back."""

from __future__ import annotations

import errno
import os
import re
from contextlib import suppress
from functools import cached_property
from typing import Collection, Iterator, Sequence

from .._cgroups.hierarchies import Hierarchy
from .._host import systemd
from .._host.files import list_directory
from .._host.paths import decode, encode, is_directory, is_within, read_link
from .._host.processes import cgroups_of, process, read_proc
from . import tree
from .lxc.layout import PIVOT
from .model import Cgroup, CgroupDir, Occupant, ancestry
from .plan import Destination

_UNIT = re.compile(r"/([^/]+\.(?:service|scope))(?=/|$)")
_USER_MANAGER = re.compile(r".*?/user@([0-9]+)\.service(?=/)")
_SYSTEMD_HIERARCHIES = ("name=systemd", "")


class Destinations:
    """Infers a process's original cgroup from systemd and its parents, because the kernel does not record it."""

    def __init__(self, roots: Sequence[CgroupDir], found: Sequence[Cgroup]) -> None:
        self._hierarchies = {root.hierarchy.controllers: root.hierarchy for root in roots}
        self._found = {cgroup.name: cgroup for cgroup in found}

    def of(self, pid: int, places: Sequence[CgroupDir]) -> Destination:
        """Where to put a process that must leave `places`."""
        fallback = {place.hierarchy.controllers: self._outside(place.path) for place in reversed(places)}
        for paths in self._guesses(pid):
            # The environment can be forged, so a process is never moved out of the unit that was delegated to it.
            if all(is_within(paths.get(key, "/"), _outermost_unit(path)) for key, path in fallback.items()):
                break
        else:
            paths = fallback
        settled = {key: _nearest_joinable(self._hierarchies[key], paths.get(key, "/")) for key in fallback}
        units = _UNIT.findall(_systemd_path(settled) or _systemd_path(paths))
        return Destination(units[-1] if units else None, settled)

    def _guesses(self, pid: int) -> Iterator[dict[str, str]]:
        """The cgroups that the process may have come from, the likeliest first."""
        member = process(pid)
        while member and member.pid > 1:
            paths = self._cgroups_of(member.pid)
            if _systemd_path(paths).endswith("/init.scope"):  # a user's systemd, which adopts orphans
                break
            if paths and all(self._outside(path) == path for path in paths.values()):
                yield paths
                break
            yield from self._services_with("MainPID", str(member.pid))
            member = process(member.parent)
        invocation = re.search(r"(?:^|\0)INVOCATION_ID=([0-9a-f]{32})", read_proc(pid, "environ"))
        if invocation:
            yield from self._services_with("InvocationID", invocation.group(1))
            yield from self._user_services(pid, invocation.group(1))
        session = f"session-{read_proc(pid, 'sessionid')}.scope"
        yield from self._if_present(f"/user.slice/user-{read_proc(pid, 'loginuid')}.slice/{session}")

    def _cgroups_of(self, pid: int) -> dict[str, str]:
        """The process's cgroups in the mounted hierarchies. In a container, the kernel also lists the host's."""
        return {key: path for key, path in cgroups_of(pid).items() if key in self._hierarchies}

    @cached_property
    def _services(self) -> list[dict[str, str]]:
        return systemd.show(["*.service"], ["MainPID", "InvocationID", "ControlGroup"]) if systemd.is_running() else []

    def _services_with(self, key: str, value: str) -> Iterator[dict[str, str]]:
        for service in self._services:
            if service.get(key) == value and service.get("ControlGroup"):
                yield from self._if_present(service["ControlGroup"])

    def _user_services(self, pid: int, invocation: str) -> Iterator[dict[str, str]]:
        manager = _USER_MANAGER.match(_systemd_path(self._cgroups_of(pid)))
        top = manager and self._systemd_directory(manager.group())
        if not manager or not top:
            return
        links = f"/run/user/{manager.group(1)}/systemd/units"
        units = set()
        for link in list_directory(links):
            with suppress(OSError):
                if read_link(f"{links}/{link}") == invocation:
                    units.add(link.partition(":")[2])
        for directory, names, _files in os.walk(encode(top)):
            for unit in units.intersection(map(decode, names)):
                yield from self._if_present(f"{manager.group()}{decode(directory)[len(top) :]}/{unit}")
            names[:] = [name for name in names if name.endswith(b".slice")]

    def _if_present(self, path: str) -> Iterator[dict[str, str]]:
        if is_directory(self._systemd_directory(path) or ""):
            yield dict.fromkeys(self._hierarchies, path)

    def _systemd_directory(self, path: str) -> str | None:
        managed = [self._hierarchies[key] for key in _SYSTEMD_HIERARCHIES if key in self._hierarchies]
        return managed[0].directory(path) if managed else None

    def _outside(self, path: str) -> str:
        """The path up to its first LXC directory."""
        for step in reversed(list(ancestry(path))):
            parent, _slash, leaf = step.rpartition("/")
            if leaf.startswith("lxc.") or self._was_found(step):
                return parent or "/"
        return path

    def _was_found(self, path: str) -> bool:
        """Whether this path ends in a cgroup that the search found."""
        parts = path.split("/")
        return any("/".join(parts[start:]) in self._found for start in range(len(parts)))


def obstacle(occupant: Occupant, destination: Destination, places: Collection[CgroupDir]) -> str | None:
    """Why the process cannot be moved to the destination; None if it can be moved."""
    if occupant.pid == 0:
        return "the process cannot be reached from this PID namespace"
    for place in places:
        target = place.hierarchy.directory(destination.paths[place.hierarchy.controllers])
        if not target:
            return f"the process's own cgroup is not visible in {place.hierarchy.mount_point}"
        for directory in (place.directory, target):
            if tree.is_frozen(directory):
                return f"{directory} is frozen, and a move would thaw or freeze the process"
    return None


def move_process(occupant: Occupant, destination: Destination, places: Sequence[CgroupDir]) -> bool:
    """Moves all threads of the process out of `places`. False if the process had already ended or left."""
    moved = False
    for place in places:
        target = place.hierarchy.directory(destination.paths[place.hierarchy.controllers])
        if not target or occupant not in tree.occupants([place]):
            continue
        if target.endswith(f"/{PIVOT}"):
            with suppress(FileExistsError):
                os.mkdir(encode(target))
        try:
            tree.write(target, "cgroup.procs", occupant.pid)
            moved = True
        except OSError as error:
            if error.errno != errno.ESRCH:
                raise type(error)(error.errno, error.strerror, f"{target}/cgroup.procs") from None
    return moved


def _nearest_joinable(hierarchy: Hierarchy, path: str) -> str:
    """The nearest cgroup that accepts processes."""
    # Under cgroup v1 systemd creates a unit's directory only for the controllers that the unit needs.
    path = next((step for step in ancestry(path) if is_directory(hierarchy.directory(step) or "")), hierarchy.root)
    directory = hierarchy.directory(path) or hierarchy.mount_point
    if hierarchy.unified and (not _UNIT.search(path) or tree.read(directory, "cgroup.subtree_control").strip()):
        holds_processes = path != hierarchy.root and tree.read(directory, "cgroup.threads")
        return path if holds_processes else f"{path.rstrip('/')}/{PIVOT}"
    return path


def _systemd_path(paths: dict[str, str]) -> str:
    return next((paths[key] for key in _SYSTEMD_HIERARCHIES if key in paths), "")


def _outermost_unit(path: str) -> str:
    unit = _UNIT.search(path)
    return path[: unit.end()] if unit else "/"
