"""The folder in which a copy is made, and which goes again however the run ends."""

from __future__ import annotations

import os
from contextlib import contextmanager
from shlex import join
from typing import Iterable, Iterator

from ...._formats.lxc_config import LxcConfig
from ...._host import guard
from ...._host.commands import output_of
from ...._host.errors import afterwards
from ...._host.guardian import on_death
from ...._host.mounts import read_mounts
from ...._host.paths import encode, exists, read_link
from ...._host.places import locate
from ...._host.quantities import is_number
from ...errors import ContainerError
from ...relocation import root_of
from ...storage.copying import Copier

NAME = ".berth-work"
SUBVOLUME_INODE = 256
_MEGABYTE = 1024 * 1024
_END_SCRATCH = """\
for config in "$0"/berth-verify-*/config; do
  [ ! -e "$config" ] || lxc-stop --kill -P "$0" -n "$(basename "${config%/config}")" 2>/dev/null
done
true
"""
# A logical volume stays busy for a moment after its last mount has gone.
_DISCARD = f"""\
if volume=$(readlink "$0/volume") && lvs "$volume" >/dev/null 2>&1; then
  lvremove --force "$volume" 2>/dev/null || {{ sleep 3; lvremove --force "$volume"; }} || exit
fi
[ "$(stat -c %i "$0/rootfs" 2>/dev/null)" != {SUBVOLUME_INODE} ] || btrfs subvolume delete "$0/rootfs" 2>/dev/null
exec rm -rf --one-file-system -- "$0"
"""


@contextmanager
def workspace(path: str, config: LxcConfig, copier: Copier) -> Iterator[str]:
    """An empty folder that only the container's root can enter. The caller holds the container's lock."""
    with discarded(path, copier):
        os.mkdir(encode(path), 0o700)
        os.chown(encode(path), root_of(config), -1)
        yield path


@contextmanager
def discarded(path: str, copier: Copier) -> Iterator[None]:
    """Deletes a workspace, with its volume or subvolume, before the block and after it."""

    def discard() -> None:
        if exists(path):
            output_of(["sh", "-c", _END_SCRATCH, path])
            guard.check(guard.Scope((locate(path, read_mounts(os.getpid())),)))
            output_of(["sh", "-c", _DISCARD, path], timeout=copier.timeout)

    discard()
    with on_death(when_unlocked(["sh", "-c", _END_SCRATCH + _DISCARD, path], copier)), afterwards(discard):
        yield


def when_unlocked(argv: Iterable[str], copier: Copier) -> str:
    """Shell text that waits for the container's lock, which a copy that outlives this process goes on holding."""
    return join(["flock", read_link(f"/proc/self/fd/{copier.keep_open[0]}"), *argv])


def size_of(directory: str, copier: Copier) -> int:
    """The bytes that a copy of it takes. Files may come and go meanwhile, so du's status says nothing."""
    done = copier.run("du", "--summarize", "--block-size=1", f"{directory}/")
    total = done.stdout.partition("\t")[0]
    if not is_number(total):
        raise ContainerError(f"could not measure its files: {done.reason}")
    return int(total)


def check_room(size: int, folder: str, *, cure: str = "free some") -> None:
    """Raises if a copy would fill the file system, on which containers may be running."""
    found = os.statvfs(encode(folder))
    free, needed = found.f_bavail * found.f_frsize, size + size // 20 + 8 * _MEGABYTE
    if free < needed:
        raise ContainerError(
            f"its copy needs {needed // _MEGABYTE} MB in {folder}, where {free // _MEGABYTE} MB are free; {cure}"
        )
