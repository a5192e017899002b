"""The kernel's mount tables."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .errors import BerthError
from .processes import read_proc


@dataclass(frozen=True)
class Mount:
    device: str  # major:minor of the file system
    root: str  # the path within that file system which the mount shows
    point: str
    file_system: str
    source: str
    options: frozenset[str]


def read_mounts(pid: int) -> list[Mount]:
    """The mounts that a process sees, oldest first."""
    return parse_mounts(read_proc(pid, "mountinfo"))


def parse_mounts(mountinfo: str) -> list[Mount]:
    return [_parse_mount(line) for line in mountinfo.split("\n") if line]


def mount_points(pid: int) -> list[str]:
    return [mount.point for mount in read_mounts(pid)]


def unescape(field: str) -> str:
    """Decodes the octal escapes of a field in a mount table or an fstab."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match.group(1), 8)), field)


def _parse_mount(line: str) -> Mount:
    before, _separator, after = line.partition(" - ")
    fields, tail = before.split(" "), after.split(" ")
    if len(fields) < 6 or len(tail) < 3:
        raise BerthError("the mount table in /proc has a line in an unknown format, so the mounts cannot be determined")
    options = frozenset(f"{fields[5]},{tail[-1]}".split(","))
    return Mount(fields[2], unescape(fields[3]), unescape(fields[4]), tail[0], unescape(tail[1]), options)
