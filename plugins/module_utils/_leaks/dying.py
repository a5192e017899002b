"""Dying cgroups: removed, but held in the kernel by memory that is still charged to them."""

from __future__ import annotations

from contextlib import suppress
from typing import Sequence

from .._host.files import read_text
from . import tree
from .model import CgroupDir
from .search import on_bare_host

_V1_MEMORY = ("memory.usage_in_bytes", "cache", "memory.swappiness", "memory.force_empty")
_V2_MEMORY = ("memory.current", "file", "memory.swap.max", "memory.reclaim")


def count_dying(roots: Sequence[CgroupDir]) -> int:
    total = 0
    for root in roots:
        if root.hierarchy.unified:
            total += tree.counters(root.directory, "cgroup.stat").get("nr_dying_descendants", 0)
        elif _has_v1_memory(root) and root.path == "/" and on_bare_host():
            # Cgroup v1 only reports the total number of cgroups in the kernel.
            rows = (line.split() for line in (read_text("/proc/cgroups") or "").splitlines())
            held = next((int(row[2]) for row in rows if row[0] == "memory"), 0)
            total += max(0, held - _count_directories(root))
    return total


def holds_page_cache(place: CgroupDir) -> bool:
    if not (place.hierarchy.unified or _has_v1_memory(place)):
        return False
    usage, cache, _swap, _reclaim = _V2_MEMORY if place.hierarchy.unified else _V1_MEMORY
    try:
        used = int(tree.read(place.directory, usage) or 0)
        return bool(used and tree.counters(place.directory, "memory.stat").get(cache))
    except OSError:
        return False


def release_page_cache(place: CgroupDir) -> None:
    """Tries to free the cgroup's page cache, which would keep the removed cgroup dying until memory runs short."""
    usage, _cache, swap, reclaim = _V2_MEMORY if place.hierarchy.unified else _V1_MEMORY
    directory = place.directory
    with suppress(OSError):  # memory.reclaim is new in Linux 5.19, and returns EAGAIN if it frees less than asked
        used = int(tree.read(directory, usage) or 0)
        # A process that has left still has its own memory charged here, which must not be swapped out.
        allowed = tree.read(directory, swap)
        if allowed:
            tree.write(directory, swap, 0)
        try:
            tree.write(directory, reclaim, used)
        finally:
            if allowed:
                tree.write(directory, swap, allowed)


def _has_v1_memory(place: CgroupDir) -> bool:
    return "memory" in place.hierarchy.controllers.split(",")


def _count_directories(root: CgroupDir) -> int:
    places = [root]
    for place in places:  # the list grows
        if tree.has_children(place):
            places += [place.child(leaf, inode) for leaf, inode in tree.children(place.directory)]
    return len(places)
