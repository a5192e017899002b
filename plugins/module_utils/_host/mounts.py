"""The kernel's mount tables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Sequence

from .errors import BerthError
from .paths import is_within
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


def mount_of(real: str, mounts: Sequence[Mount]) -> Mount | None:
    """The mount that a real path lies on. None in a chroot, whose root is not a mount point."""
    on_the_way = [mount for mount in mounts if is_within(real, mount.point)]
    # The newest mount hides the older mounts. Only the root is listed after mounts that were moved onto it at boot.
    return next(reversed([mount for mount in on_the_way if mount.point != "/"] or on_the_way), None)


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
