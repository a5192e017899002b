"""Reads what containers use and run: memory, disk space, the operating system and failed units."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import partial
from typing import Any, Collection, Mapping, NamedTuple, Sequence

from ..._host.commands import CommandTimeout, run
from ..._host.deadline import within
from ..._host.errors import BerthError
from ..._host.paths import encode
from ..model import Actual
from ..storage.kinds import storage_of
from .failed_units import FailedUnits, read_failed_units
from .host import Host
from .os_release import PATIENCE, read_os_release
from .payload import read_limit_files

# For cgroup v2 and v1: the file with the usage, and the line of memory.stat with the cache that is first to be dropped.
_MEMORY = {True: ("memory.current", "inactive_file"), False: ("memory.usage_in_bytes", "total_inactive_file")}
_DU = ("du", "--summarize", "--one-file-system", "--dereference-args", "--block-size=1", "--null", "--files0-from=-")


class Details(NamedTuple):
    """None stands for what is unknown."""

    os_release: Mapping[str, str] = {}
    memory: int | None = None
    disk: int | None = None
    units: FailedUnits = FailedUnits()

    def describe(self) -> dict[str, Any]:
        usage = {"memory": self.memory, "disk": self.disk}
        return {"os": self.os_release.get("PRETTY_NAME", ""), "usage": usage, "failed_units": self.units.names}


def read_details(containers: Sequence[Actual], host: Host, *, disk_timeout: float) -> dict[str, Details]:
    """By `Location.key`."""
    directories = {each.location.key: storage_of(each.config).layer.directory for each in containers if each.config}
    sizes = _directory_sizes(dict.fromkeys(filter(None, directories.values())), disk_timeout)
    units, found = read_failed_units(containers), {}
    for actual in containers:
        key = actual.location.key
        disk = sizes.get(directories[key]) if directories.get(key) else _volume_use(actual)
        found[key] = Details(read_os_release(actual), _memory_use(actual, host), disk, units.get(key, FailedUnits()))
    return found


def working_set(files: Mapping[str, str], *, unified: bool) -> int | None:
    """The memory in use without the inactive page cache, from the contents of a cgroup's files."""
    usage, cache = _MEMORY[unified]
    if not files.get(usage):
        return None
    inactive = re.search(rf"^{cache} (\d+)$", files.get("memory.stat", ""), re.MULTILINE)
    return max(0, int(files[usage]) - (int(inactive.group(1)) if inactive else 0))


def _memory_use(actual: Actual, host: Host) -> int | None:
    if not (actual.config and actual.instance and actual.instance.init):
        return None
    unified = host.cgroups.unified
    names = (_MEMORY[unified][0], "memory.stat")
    return working_set(read_limit_files(actual.instance.init, names, actual.config, host.hierarchies), unified=unified)


def _directory_sizes(directories: Collection[str], timeout: float) -> dict[str, int]:
    """The sizes of the directories that one du walks to their end in time."""
    if not (directories and timeout):
        return {}
    try:
        done = run(_DU, stdin=encode("\0".join(directories)), timeout=timeout)
    except CommandTimeout as error:
        done = error.partial
    if os.geteuid() and done.stderr:  # a non-root user cannot enter every directory, and the sums are too low
        return {}
    return {path: int(size) for size, path in re.findall(r"(\d+)\t([^\0]+)\0", done.stdout)}


def _volume_use(actual: Actual) -> int | None:
    """A rootfs that is a file system of its own counts its blocks itself, and is mounted while the container runs."""
    storage = storage_of(actual.config) if actual.config else None
    if storage and (storage.sized or storage.is_volume) and actual.instance and actual.instance.init:
        with suppress(BerthError):
            return int(within(PATIENCE, partial(_used_bytes, f"/proc/{actual.instance.init}/root")))
    return None


def _used_bytes(path: str) -> int:
    found = os.statvfs(path)
    return (found.f_blocks - found.f_bfree) * found.f_frsize
