"""Reads cgroup directories. A directory that vanishes during the read counts as empty."""

from __future__ import annotations

import errno
import os
from typing import Iterator

from .._host.paths import decode, encode
from .._host.processes import process, read_proc
from .model import Cgroup, CgroupDir, Occupant, Role

# A file of a removed cgroup gives ENODEV if it was already open.
VANISHED = (errno.ENOENT, errno.ENODEV)


def children(directory: str) -> Iterator[tuple[str, int]]:
    """Name and inode of each subdirectory."""
    try:
        with os.scandir(encode(directory)) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield decode(entry.name), entry.inode()
    except OSError as error:
        if error.errno not in VANISHED:
            raise


def link_count(place: CgroupDir) -> int:
    """The directory's link count, two more than its subdirectories. 0 if it is gone, replaced or mounted on."""
    try:
        status = os.lstat(encode(place.directory))
    except OSError as error:
        if error.errno in VANISHED:
            return 0
        raise
    return status.st_nlink if status.st_ino == place.inode else 0


def has_children(place: CgroupDir) -> bool:
    try:
        return link_count(place) > 2
    except OSError as error:
        # Any user with a delegated cgroup can nest that deep, which must not stop the search.
        if error.errno == errno.ENAMETOOLONG:
            return False
        raise


def read(directory: str, name: str) -> str:
    try:
        with open(encode(f"{directory}/{name}"), "rb", buffering=0) as file:
            return decode(file.read())
    except OSError as error:
        if error.errno in VANISHED:
            return ""
        raise


def counters(directory: str, name: str) -> dict[str, int]:
    rows = (line.partition(" ") for line in read(directory, name).splitlines())
    return {key: int(value) for key, _space, value in rows if value.isdigit()}


def write(directory: str, name: str, value: object) -> None:
    fd = os.open(encode(f"{directory}/{name}"), os.O_WRONLY)
    with open(fd, "wb", buffering=0) as file:
        file.write(str(value).encode())


def own_places(cgroup: Cgroup) -> list[CgroupDir]:
    """The existing directories that are removed with this cgroup, each parent before its children."""
    places = []
    pending = [*cgroup.places(), *cgroup.inner]
    for place in pending:
        count = link_count(place)
        if count:
            places.append(place)
        # What has appeared in a monitor since the search may be a starting container's.
        if count > 2 and cgroup.role is Role.PAYLOAD:
            pending.extend(place.child(leaf, inode) for leaf, inode in children(place.directory))
    return sorted(places, key=lambda place: len(place.path)) if cgroup.inner else places


def threads(place: CgroupDir) -> list[int]:
    """The ids of the threads in the cgroup. Under cgroup v1, a process's threads can be in different cgroups."""
    listed = read(place.directory, "cgroup.threads" if place.hierarchy.unified else "tasks")
    return [int(thread) for thread in listed.split()] if listed and link_count(place) else []


def is_vacant(places: list[CgroupDir]) -> bool:
    """Whether the directories contain no process, and no cgroup other than each other."""
    own = {place.directory for place in places}
    inside = (
        f"{place.directory}/{leaf}"
        for place in places
        if has_children(place)
        for leaf, _inode in children(place.directory)
    )
    return own.issuperset(inside) and not any(map(threads, places))


def occupants(places: list[CgroupDir]) -> list[Occupant]:
    found = {}
    for thread in {thread for place in places for thread in threads(place)}:
        if thread == 0:
            found[0] = Occupant(0, "(in another PID namespace)", 0)
            continue
        leader = read_proc(thread, "status").partition("\nTgid:")[2].split(maxsplit=1)
        running = process(int(leader[0])) if leader else None
        if running:
            found[running.pid] = Occupant(running.pid, running.name, running.started)
    return [found[pid] for pid in sorted(found)]


def is_frozen(directory: str) -> bool:
    return bool(counters(directory, "cgroup.events").get("frozen")) or read(directory, "freezer.state")[:2] == "FR"
