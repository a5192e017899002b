"""Finds the disks that should be mounted and are not, so that no mount point is taken for an empty directory."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Collection, Iterable, Sequence

from .files import list_directory, read_text
from .mounts import Mount, read_mounts, unescape
from .paths import decode, encode, is_file, is_within, real_path

_UNIT_DIRECTORIES = ("/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system")


def declared_mount_points() -> list[str]:
    """The real paths of the mount points in /etc/fstab and in the administrator's mount units."""
    units = (
        name
        for top in _UNIT_DIRECTORIES
        for name in list_directory(top)
        if name.endswith(".mount")
        if is_file(f"{top}/{name}")
    )
    return [*map(real_path, (*fstab_points(read_text("/etc/fstab") or ""), *map(unit_point, units)))]


def fstab_points(text: str) -> list[str]:
    rows = (line.split() for line in text.split("\n"))
    return [
        unescape(row[1]) for row in rows if len(row) > 2 and row[0][0] != "#" and row[1][0] == "/" and row[2] != "swap"
    ]


def unit_point(name: str) -> str:
    """systemd loads a mount unit only if its name spells its mount point."""
    spelled = encode(name.rpartition(".")[0]).replace(b"-", b"/")
    return "/" + decode(re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes([int(match.group(1), 16)]), spelled)).strip(
        "/"
    )


def missing_disk(path: str, expected: Iterable[str], mounts: Sequence[Mount], *, below: bool = False) -> str:
    """The expected mount point above a real path, or with `below` also beneath it, that has nothing mounted. Pure."""
    mounted = {"/", *(mount.point for mount in mounts if mount.file_system != "autofs")}
    missing = (point for point in sorted(expected) if point not in mounted)
    return next((point for point in missing if is_within(path, point) or (below and is_within(point, path))), "")


def unmounted_disk(path: str, *, seen: Collection[str] = (), below: bool = False) -> str:
    """As `missing_disk`, for this host as it is now. `seen` has mount points that an earlier run found in use."""
    real, expected = real_path(path), [*declared_mount_points(), *seen]
    for point in (point for point in expected if is_within(real, point) or (below and is_within(point, real))):
        with suppress(OSError):  # has an automounter mount it
            os.scandir(encode(point)).close()
    return missing_disk(real, expected, read_mounts(os.getpid()), below=below)
