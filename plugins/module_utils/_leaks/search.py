"""Finds the cgroups of one kind in every hierarchy."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Sequence

from .._cgroups.hierarchies import Hierarchy
from .._host.paths import encode
from .._host.processes import cgroups_of
from . import tree
from .boundaries import without_init_scope
from .model import Cgroup, CgroupDir, Kind, Role

_FIRST_PID_NAMESPACE = "pid:[4026531836]"


def on_bare_host() -> bool:
    return os.readlink("/proc/self/ns/pid") == _FIRST_PID_NAMESPACE


def search_roots(hierarchies: Sequence[Hierarchy]) -> list[CgroupDir]:
    """The top of each hierarchy. In a container, its init's cgroup: other cgroups' owners are not visible."""
    of_init = None if on_bare_host() else cgroups_of(1)
    roots = []
    for hierarchy in hierarchies:
        path = hierarchy.root if of_init is None else without_init_scope(of_init.get(hierarchy.controllers, "/.."))
        directory = hierarchy.directory(path)
        if directory:
            with suppress(FileNotFoundError):
                roots.append(CgroupDir(hierarchy, path, directory, os.stat(encode(directory)).st_ino))
    return roots


def search(roots: Sequence[CgroupDir], kind: Kind) -> list[Cgroup]:
    found: dict[str, Cgroup] = {}
    pending: list[tuple[CgroupDir, Cgroup | None]] = [(root, None) for root in reversed(roots)]
    while pending:
        parent, holder = pending.pop()
        for leaf, inode in tree.children(parent.directory):
            match = kind.recognise(parent, leaf)
            place = parent.child(leaf, inode)
            if match:
                cgroup = found.get(match.name) or found.setdefault(match.name, Cgroup(match, leaf))
                cgroup.add(parent, inode)
                if holder and holder is not cgroup and cgroup.name not in holder.nested:
                    holder.nested += (cgroup.name,)
                if cgroup.role is not Role.PAYLOAD and tree.has_children(place):
                    pending.append((place, cgroup))
            elif kind.may_search(place):
                if holder:
                    holder.inner += (place,)
                if tree.has_children(place):
                    pending.append((place, holder))
            elif holder:
                holder.nested += (place.path,)
    return [found[name] for name in sorted(found)]
